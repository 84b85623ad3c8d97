// Package relay stands between the engine and its providers, which stay as their makers built them.
//
// Most of a short command goes into starting each provider several times and decoding a schema of which the module
// uses little. So the relay answers for the schema from a kept copy that is cut down to the module's types, and hands
// the engine providers that it has started ahead. It also closes the ephemeral resources that the engine leaves open,
// and learns their values for the redactor. Every other call passes through unchanged.
package relay

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/relay/shim"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// Options say how a relay is to work.
type Options struct {
	// Dir takes sockets and links. It must be in memory, and its path short.
	Dir string
	// Schemas answer for the providers. If they are nil, each provider is started when the engine asks and is asked everything.
	Schemas *Schemas
	// ModuleSize is the bytes of code and state that the engine will work on, or 0 if that is not known.
	ModuleSize int
	// Opened is told the values of ephemeral resources before the engine sees them, so before any output can hold them.
	Opened func(...secret.Value)
}

// Relay serves the providers of one session.
type Relay struct {
	Options
	session     *tofu.Session
	certificate tls.Certificate
	pools       []*pool
	listeners   []net.Listener
	serving     sync.WaitGroup
	// paced is true if the engine's environment has collectRarely, and the Run's has not.
	paced bool

	mu        sync.Mutex
	instances map[*instance]bool
	notes     []string
}

// Attach makes the session's further commands reach the providers through a relay. Init must have verified them.
func Attach(session *tofu.Session, providers map[string]tofu.Provider, options Options) (_ *Relay, err error) {
	r := &Relay{Options: options, session: session, instances: map[*instance]bool{}}
	if r.certificate, err = newCertificate(); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	links := map[string]tofu.Provider{}
	for address, provider := range providers {
		// The engine names a provider that has crashed by its program's name.
		home := filepath.Join(r.Dir, strconv.Itoa(len(links)))
		link := filepath.Join(home, filepath.Base(provider.Program))
		links[address] = tofu.Provider{Program: link}
		err = errors.Join(err, os.MkdirAll(home, 0o700), os.Symlink(self, link), r.listen(filepath.Join(home, shim.Socket), provider))
	}
	if err := errors.Join(err, session.Override(links)); err != nil {
		r.Close()
		return nil, err
	}
	session.Walks = r
	r.paceEngine()
	return r, nil
}

func (r *Relay) listen(socket string, provider tofu.Provider) error {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	from := &pool{Provider: provider, certificate: r.certificate}
	r.pools, r.listeners = append(r.pools, from), append(r.listeners, listener)
	r.serving.Go(func() {
		for n := 0; ; n++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(conn, from, fmt.Sprint(socket, n))
		}
	})
	return nil
}

// serve plays one provider, from when the engine starts its shim until it shuts it down.
func (r *Relay) serve(conn net.Conn, from *pool, socket string) {
	defer conn.Close()
	asked, err := readLaunch(conn)
	if err != nil {
		return
	}
	i := newInstance(r, from, asked, conn)
	r.mu.Lock()
	r.instances[i] = true
	r.mu.Unlock()
	i.serve(socket)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.instances, i)
}

// StartAhead sees to it that each provider has so many processes ready, with the environment of a plan or an apply.
// A plan uses one up, and so does an apply that has changes.
func (r *Relay) StartAhead(count int) {
	dir, err := filepath.EvalSymlinks(r.session.Dir)
	if r.Schemas == nil || err != nil {
		return
	}
	expected := r.launchFor(dir, r.session.WalkEnv())
	for _, p := range r.pools {
		p.fill(expected, count)
	}
}

// WalkBegins implements tofu.Walks.
func (r *Relay) WalkBegins() { r.StartAhead(1) }

// WalkEnded implements tofu.Walks. An engine that was killed has shut nothing down.
func (r *Relay) WalkEnded(err error) {
	r.endInstances()
	if err == nil {
		r.Schemas.prove()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range r.notes {
		_, _ = fmt.Fprintln(r.session.Log, note)
	}
	r.notes = nil
}

// note keeps a line for the log, which is the engine's while a command runs.
func (r *Relay) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *Relay) endInstances() {
	r.mu.Lock()
	left := slices.Collect(maps.Keys(r.instances))
	r.mu.Unlock()
	var ending sync.WaitGroup
	for _, i := range left {
		ending.Go(i.end)
	}
	ending.Wait()
}

// Close ends every provider. No command may be running.
func (r *Relay) Close() {
	for _, listener := range r.listeners {
		_ = listener.Close() // Nothing is lost with it.
	}
	r.serving.Wait()
	r.endInstances()
	for _, p := range r.pools {
		p.drain()
	}
}
