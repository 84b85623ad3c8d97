package lease

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
)

const shutdownMethod = "/plugin.GRPCController/Shutdown"

// message is any message of the plugin protocol: a type with no fields keeps them all, unread, as unknown ones.
type message = emptypb.Empty

type relay struct {
	provider *grpc.ClientConn
	open     ledger
}

// Serve starts the provider that the relay called name stands for, and relays until that provider exits.
func Serve(ctx context.Context, name string) error {
	program, err := os.Readlink(filepath.Join(filepath.Dir(name), targetLink))
	if err != nil {
		return err
	}
	provider := exec.CommandContext(ctx, program)
	provider.Stdin, provider.Stderr = os.Stdin, os.Stderr
	out, err := provider.StdoutPipe()
	if err != nil {
		return err
	}
	if err := provider.Start(); err != nil {
		return err
	}

	// A plugin's first line is core version|protocol version|network|address|protocol|certificate.
	lines := bufio.NewReader(out)
	line, _ := lines.ReadString('\n')
	if handshake := strings.Split(line, "|"); len(handshake) >= 5 && handshake[2] == "unix" {
		stop, err := listen(ctx, handshake[3], handshake[3]+".relay")
		if err != nil {
			return errors.Join(err, provider.Process.Kill())
		}
		defer stop()
		handshake[3] += ".relay"
		line = strings.Join(handshake, "|")
	}
	// Anything else goes to the engine as it is, since the engine explains a failed handshake best.
	_, err = io.Copy(os.Stdout, io.MultiReader(strings.NewReader(line), lines))
	return errors.Join(provider.Wait(), err)
}

func listen(ctx context.Context, providerSocket, socket string) (stop func(), err error) {
	conn, err := grpc.NewClient("unix:"+providerSocket, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	r := &relay{provider: conn}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32), grpc.UnknownServiceHandler(func(_ any, engine grpc.ServerStream) error {
		return r.forward(engine)
	}))
	go func() { _ = server.Serve(listener) }() // It ends only with Stop.
	return server.Stop, nil
}

// forward passes one call, of any kind, to the provider and its answers back.
func (r *relay) forward(engine grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(engine)
	if method == shutdownMethod {
		r.closeLeftovers(engine.Context())
	}
	incoming, _ := metadata.FromIncomingContext(engine.Context())
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(engine.Context(), incoming))
	defer cancel()
	provider, err := r.provider.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}

	first := make(chan *message, 1)
	go func() {
		for request := new(message); engine.RecvMsg(request) == nil; request = new(message) {
			select {
			case first <- request:
			default:
			}
			if provider.SendMsg(request) != nil {
				return
			}
		}
		_ = provider.CloseSend() // It never fails.
	}()
	for {
		response := new(message)
		if err := provider.RecvMsg(response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case request := <-first:
			r.open.observe(method, request, response)
			if path.Base(method) == openMethod {
				if err := tell(openedFile, given(request, response)); err != nil {
					return err
				}
			}
		default:
		}
		if err := engine.SendMsg(response); err != nil {
			return err
		}
	}
}

func (r *relay) closeLeftovers(ctx context.Context) {
	for _, left := range r.open.drain() {
		ctx, cancel := context.WithTimeout(ctx, closeTimeout)
		response := new(message)
		err := r.provider.Invoke(ctx, left.service+closeMethod, left.closeRequest(), response)
		cancel()
		if err != nil || failed(response) {
			report("could not close an ephemeral %s that the engine left open: it lasts until it expires", left.typeName)
		} else {
			report("closed an ephemeral %s that the engine left open", left.typeName)
		}
	}
}

func report(format string, args ...any) {
	// Losing a line of the report must not keep the next lease from being closed.
	_ = tell(reportFile, fmt.Appendf(nil, format+"\n", args...))
}

// tell appends to one of the runner's files in one write, since relays share them.
func tell(name string, text []byte) error {
	file, err := os.OpenFile(filepath.Join(os.Getenv(dirVariable), name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
