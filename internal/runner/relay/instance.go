package relay

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const shutdownMethod = "/plugin.GRPCController/Shutdown"

// stateless are the calls that a provider must answer before it is configured, and that leave it as it was.
// Any other, known or not, uses the process up.
var stateless = regexp.MustCompile(`/(Get(Provider)?Schema|GetResourceIdentitySchemas|GetMetadata|GetFunctions|CallFunction|PrepareProviderConfig|Validate\w+Config)$`)

// instance is a provider as the engine sees it. It takes a process only when it gets a call that it cannot answer.
type instance struct {
	relay *Relay
	pool  *pool
	asked launch
	shim  net.Conn

	mu      sync.Mutex
	process *process
	over    bool
	used    atomic.Bool
	open    ledger
	// end closes the leases and gives the process up, and then closes ended.
	end   func()
	ended chan struct{}
}

func newInstance(r *Relay, from *pool, asked launch, shim net.Conn) *instance {
	i := &instance{relay: r, pool: from, asked: asked, shim: shim, ended: make(chan struct{})}
	i.end = sync.OnceFunc(func() {
		defer close(i.ended)
		i.release()
	})
	return i
}

// serve greets the engine, and answers it until the instance ends or its shim is killed.
func (i *instance) serve(socket string) {
	defer i.end()
	server, greeting, err := i.listen(socket)
	if err != nil {
		// The engine quotes a first line that is no handshake.
		_, _ = fmt.Fprintln(i.shim, strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "|", " ")), " "))
		return
	}
	defer server.Stop()
	_, _ = fmt.Fprintln(i.shim, greeting) // A shim that has gone is noticed next.
	i.mu.Lock()
	if i.process != nil {
		i.process.log.sendTo(i.shim)
	}
	i.mu.Unlock()
	go func() {
		_, _ = io.Copy(io.Discard, i.shim)
		i.end()
	}()
	<-i.ended
}

func (i *instance) listen(socket string) (server *grpc.Server, greeting string, err error) {
	version, _ := i.relay.Schemas.protocol(i.pool.Checksum)
	if version == 0 {
		p, _, err := i.take(nil)
		if err != nil {
			return nil, "", err
		}
		version = p.client.NegotiatedVersion()
	}
	engine := i.asked.lookup(clientCertificate)
	channel, err := onlyFor(engine, i.relay.certificate)
	if err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, "", err
	}
	server = grpc.NewServer(grpc.Creds(channel), grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error { return i.handle(call) }))
	go func() { _ = server.Serve(listener) }() // It ends only with Stop.
	greeting = fmt.Sprintf("%d|%d|unix|%s|%s|", plugin.CoreProtocolVersion, version, socket, plugin.ProtocolGRPC)
	if engine != "" {
		greeting += base64.RawStdEncoding.EncodeToString(i.relay.certificate.Certificate[0])
	}
	return server, greeting, nil
}

// take returns the instance's process once it has started. If it is the first to, its log goes to log from then on.
func (i *instance) take(log io.Writer) (*process, *grpc.ClientConn, error) {
	i.mu.Lock()
	if i.process == nil && !i.over {
		i.process = i.pool.take(i.relay.launchFor(i.asked.Dir, i.asked.Env))
		i.process.log.sendTo(log)
	}
	p := i.process
	i.mu.Unlock()
	if p == nil {
		return nil, nil, errors.New("the provider has been shut down")
	}
	conn, err := p.connect()
	return p, conn, err
}

func (i *instance) release() {
	i.mu.Lock()
	p := i.process
	i.process, i.over = nil, true
	i.mu.Unlock()
	if p == nil {
		return
	}
	conn, _ := p.connect() // One that failed counts as exited, and has opened nothing.
	if !i.used.Load() && i.relay.Schemas != nil && !p.exited.Load() {
		p.log.sendTo(nil)
		i.pool.putBack(p)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, left := range i.open.drain() {
		i.closeLease(ctx, conn, left)
	}
	p.stop()
}

func (i *instance) closeLease(ctx context.Context, provider *grpc.ClientConn, left lease) {
	response := new(message)
	if err := provider.Invoke(ctx, left.service+closeMethod, left.closeRequest(), response); err != nil || failed(response, responseDiagnostics) {
		i.relay.note("could not close an ephemeral %s that the engine left open: it lasts until it expires", left.typeName)
	} else {
		i.relay.note("closed an ephemeral %s that the engine left open", left.typeName)
	}
}

func (i *instance) handle(engine grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(engine)
	if method == shutdownMethod {
		i.end()
		return engine.SendMsg(new(message))
	}
	if strings.HasPrefix(method, "/plugin.") {
		// The provider's output comes through the shim, and the engine makes no use of the broker.
		return status.Error(codes.Unimplemented, method)
	}
	if answer, known := i.relay.Schemas.answer(i.pool.Checksum, method); known {
		return engine.SendMsg(messageOf(answer))
	}
	if !stateless.MatchString(method) {
		i.used.Store(true)
	}
	p, provider, err := i.take(i.shim)
	if err != nil {
		// With Unavailable, the engine would drop the text and report a crash.
		return status.Error(codes.Internal, "starting the provider: "+err.Error())
	}
	if version, mustAsk := i.relay.Schemas.protocol(i.pool.Checksum); mustAsk {
		// If this fails, so does the call that follows.
		p.askedForSchema.Do(func() { _ = provider.Invoke(engine.Context(), schemaMethods[version], new(message), new(message)) })
	}
	err = forward(engine, provider, method, func(request, response *message) {
		i.open.observe(method, request, response)
		i.relay.Schemas.learn(i.pool.Checksum, method, response)
		if path.Base(method) == openMethod {
			i.relay.Opened(given(request, response)...)
		}
	})
	if err != nil && status.Code(err) != codes.Unimplemented {
		i.used.Store(true)
	}
	return err
}

// forward passes one call, of any kind, to the provider and its answers back. observe sees the first answer before the engine does.
func forward(engine grpc.ServerStream, to *grpc.ClientConn, method string, observe func(request, response *message)) error {
	incoming, _ := metadata.FromIncomingContext(engine.Context())
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(engine.Context(), incoming))
	defer cancel()
	provider, err := to.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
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
			observe(request, response)
		default:
		}
		if err := engine.SendMsg(response); err != nil {
			return err
		}
	}
}
