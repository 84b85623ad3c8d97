package relay

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/silken-operator/silken/internal/runner/relay/shim"
)

// handshake is the plugin protocol's, and clientCertificate the variable in which a provider is told whom to serve.
var handshake = plugin.HandshakeConfig{
	MagicCookieKey: "TF_PLUGIN_MAGIC_COOKIE", MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

const (
	pluginName        = "provider"
	clientCertificate = "PLUGIN_CLIENT_CERT"
	// stopTimeout ends the wait for a provider that has left a child holding its output.
	stopTimeout = 5 * time.Second
	// earlyLog bounds what is kept of a provider's log until an engine has taken it.
	earlyLog = 256 << 10
)

// launch is all that a provider is given when it starts.
type launch struct {
	Dir string
	Env []string
}

// newLaunch takes an environment as a process would, with later entries winning, and leaves out the protocol's own variables.
func newLaunch(dir string, env []string) launch {
	entries := map[string]string{}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		entries[name] = entry
	}
	for _, name := range []string{handshake.MagicCookieKey, clientCertificate, "PLUGIN_MIN_PORT", "PLUGIN_MAX_PORT", "PLUGIN_PROTOCOL_VERSIONS"} {
		delete(entries, name)
	}
	return launch{dir, slices.Sorted(maps.Values(entries))}
}

// readLaunch reads how a shim was started.
func readLaunch(from io.Reader) (launch, error) {
	var parts []string
	for said := bufio.NewReader(from); ; {
		part, err := said.ReadString(shim.End[0])
		if err != nil {
			return launch{}, err
		}
		if part == shim.End && len(parts) > 0 {
			return launch{parts[0], parts[1:]}, nil
		}
		parts = append(parts, strings.TrimSuffix(part, shim.End))
	}
}

func (l launch) equal(other launch) bool { return l.Dir == other.Dir && slices.Equal(l.Env, other.Env) }

func (l launch) lookup(name string) string {
	for _, entry := range l.Env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// process is a provider that runs, or is starting.
type process struct {
	launch
	client *plugin.Client
	kill   context.CancelFunc
	log    *heldLog
	// exited is also true if it failed to start. It is for whoever must not wait, since the client is locked while it starts.
	exited atomic.Bool
	// connect waits for the start to end.
	connect func() (*grpc.ClientConn, error)
	// askedForSchema is for a provider that sets itself up in that call.
	askedForSchema sync.Once
}

// start begins once after, which may be nil, has started, or once the process is asked for.
func start(program string, how launch, own tls.Certificate, after *process) *process {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program)
	cmd.Dir, cmd.Env = how.Dir, slices.Clone(how.Env)
	p := &process{launch: how, kill: kill, log: &heldLog{}}
	var channel *tls.Config
	if how.lookup("TF_DISABLE_PLUGIN_TLS") == "" {
		// As AutoMTLS would, but that makes a slow key for each process. The provider's answer names the one server to trust.
		channel = &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: x509.NewCertPool(), ServerName: serverName, MinVersion: tls.VersionTLS12}
		cmd.Env = append(cmd.Env, clientCertificate+"="+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]})))
	}
	plugins := plugin.PluginSet{pluginName: connection{exited: func() { p.exited.Store(true) }}}
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: handshake, VersionedPlugins: map[int]plugin.PluginSet{5: plugins, 6: plugins},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC}, TLSConfig: channel,
		Cmd: cmd, SkipHostEnv: true, Stderr: p.log, SyncStdout: p.log, SyncStderr: p.log,
		Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard}),
	})
	p.connect = sync.OnceValues(func() (_ *grpc.ClientConn, err error) {
		defer func() { p.exited.CompareAndSwap(false, err != nil) }()
		client, err := p.client.Client()
		if err != nil {
			return nil, err
		}
		conn, err := client.Dispense(pluginName)
		if err != nil {
			return nil, err
		}
		return conn.(*grpc.ClientConn), nil
	})
	go func() {
		if after != nil {
			_, _ = after.connect()
		}
		_, _ = p.connect() // Whoever takes the process gets the result.
	}()
	return p
}

func (p *process) fits(how launch) bool { return p.equal(how) && !p.exited.Load() }

// stop lets the provider end by itself, as the engine would, and passes on the last of its log.
func (p *process) stop() {
	defer p.kill()
	_, _ = p.connect()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		p.client.Kill()
	}()
	select {
	case <-stopped:
	case <-time.After(stopTimeout):
	}
}

// connection is a plugin of which only the connection is wanted.
type connection struct {
	plugin.NetRPCUnsupportedPlugin
	exited func()
}

func (c connection) GRPCClient(running context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	context.AfterFunc(running, c.exited)
	return conn, nil
}

func (connection) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return errors.ErrUnsupported }

// heldLog passes a provider's log to the engine that has it, and keeps it while none has.
type heldLog struct {
	mu   sync.Mutex
	to   io.Writer
	held []byte
}

// Write never fails, or the provider would block on its next line.
func (l *heldLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to != nil {
		_, _ = l.to.Write(p)
	} else if len(l.held) < earlyLog {
		l.held = append(l.held, p...)
	}
	return len(p), nil
}

func (l *heldLog) sendTo(to io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to = to; to != nil {
		_, _ = to.Write(l.held)
		l.held = nil
	}
}
