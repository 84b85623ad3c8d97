package probe

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Gate holds one request until it is released or the test ends.
type Gate struct {
	op                           Op
	name                         string
	cancellable                  bool
	reached, released, abandoned chan struct{}
	release                      sync.Once
}

// Reached is closed once the request has arrived. It has had no effect yet.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Abandoned is closed once the provider has given up a cancellable request.
func (g *Gate) Abandoned() <-chan struct{} { return g.abandoned }

// Release lets the request go on. It may be called early, or more than once.
func (g *Gate) Release() { g.release.Do(func() { close(g.released) }) }

// Hold holds the next matching request. The provider waits for it even when the
// engine asks it to stop, and on release it takes effect even if the provider
// has died, as a request to a real system would.
func (s *Server) Hold(op Op, name string) *Gate { return s.hold(op, name, false) }

// HoldCancellable is like Hold, but the request fails, with no effect, when the
// engine asks the provider to stop or the provider dies.
func (s *Server) HoldCancellable(op Op, name string) *Gate { return s.hold(op, name, true) }

func (s *Server) hold(op Op, name string, cancellable bool) *Gate {
	g := &Gate{
		op: op, name: name, cancellable: cancellable,
		reached: make(chan struct{}), released: make(chan struct{}), abandoned: make(chan struct{}),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gates = append(s.gates, g)
	return g
}

// passGate waits at the request's gate, if it has one, and reports whether to go on.
func (s *Server) passGate(w http.ResponseWriter, r *http.Request, req Request) bool {
	g := s.takeGate(req)
	if g == nil {
		return true
	}
	var abandoned <-chan struct{}
	if g.cancellable {
		abandoned = r.Context().Done()
		w.Header().Set(CancellableHeader, "true")
		w.(http.Flusher).Flush()
	}
	close(g.reached)
	select {
	case <-abandoned:
		close(g.abandoned)
		return false
	case <-g.released:
	case <-s.ended:
	}
	return true
}

func (s *Server) takeGate(req Request) *Gate {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, g := range s.gates {
		if g.op == req.Op && g.name == req.Name {
			s.gates = slices.Delete(s.gates, i, i+1)
			return g
		}
	}
	return nil
}

type fault struct {
	op      Op
	name    string
	message string
	echo    bool
}

// Fail makes every matching request fail, with no effect, until mend is called.
// The provider reports message as its error. A held request meets the faults
// that are in force when it is released.
func (s *Server) Fail(op Op, name, message string) (mend func()) {
	return s.fail(&fault{op: op, name: name, message: message})
}

// FailEchoing is like Fail, but the error goes on to repeat the bearer token and
// every value that was sent, as careless APIs do.
func (s *Server) FailEchoing(op Op, name, message string) (mend func()) {
	return s.fail(&fault{op: op, name: name, message: message, echo: true})
}

func (s *Server) fail(f *fault) (mend func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, f)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(other *fault) bool { return other == f })
	}
}

// RequireToken refuses requests that lack this bearer token; "" admits all again.
func (s *Server) RequireToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bearer = token
}

func (s *Server) refusal(req Request, bearer string) (message string, refused bool) {
	if s.bearer != "" && bearer != s.bearer {
		return "the bearer token is missing or wrong", true
	}
	for _, f := range s.faults {
		if f.op == req.Op && f.name == req.Name {
			return f.describe(req, bearer), true
		}
	}
	if o := s.objects[req.Name]; req.Op == Login && (o == nil || o.writeOnly["value_wo"] != req.Token) {
		return "the password of " + req.Name + " is another", true
	}
	if req.Op == Update && s.objects[req.Name] == nil {
		return "no object is named " + req.Name, true
	}
	return "", false
}

func (f *fault) describe(req Request, bearer string) string {
	if !f.echo {
		return f.message
	}
	lines := []string{f.message, "bearer=" + bearer}
	values := req.values()
	for _, path := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%s", path, values[path]))
	}
	return strings.Join(lines, "\n")
}
