package probe

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Server holds the objects that the provider manages. It is safe for concurrent use.
type Server struct {
	// URL is the provider's endpoint.
	URL string

	ended chan struct{}

	mu       sync.Mutex
	objects  map[string]*object
	writes   map[string][]Write
	events   []Event
	failures []Event
	gates    []*Gate
	faults   []*fault
	bearer   string
}

type object struct {
	stored, writeOnly map[string]string
	serial            int
}

// Write is an accepted create or update that carried a write-only value.
type Write struct {
	Op Op
	// Values has the write-only values that were sent and the stored ones,
	// companions among them, by path.
	Values map[string]string
}

// Event is one request.
type Event struct {
	Op   Op
	Name string
	// Token is the lease's token, or the ephemeral password's result.
	Token string
	// Bearer is the token from the provider's configuration.
	Bearer string
}

// Start serves on a free port of listenIP until the test ends.
func Start(t testing.TB, listenIP string) *Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(listenIP, "0"))
	if err != nil {
		t.Fatalf("starting the probe server: %v", err)
	}
	s := &Server{ended: make(chan struct{}), objects: map[string]*object{}, writes: map[string][]Write{}}
	web := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(s.serve)}}
	web.Start()
	s.URL = web.URL
	t.Cleanup(func() {
		close(s.ended)
		web.Close()
	})
	return s
}

// Value returns the last write-only or stored value received for an attribute,
// or "" if there is none or the object is gone.
func (s *Server) Value(name, attribute string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.objects[name]
	if !ok {
		return ""
	}
	if value, ok := o.writeOnly[attribute]; ok {
		return value
	}
	return o.view()[attribute]
}

// Exists reports whether the object was created and not deleted since.
func (s *Server) Exists(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[name] != nil
}

// Writes lists the write-only writes to a name, oldest first, across replacements.
func (s *Server) Writes(name string) []Write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes[name])
}

// Events lists the requests that succeeded, oldest first.
func (s *Server) Events() []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// Failures lists the requests that were answered with an error, oldest first.
func (s *Server) Failures() []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.failures)
}

// Set changes an attribute behind the engine's back. The object must exist.
func (s *Server) Set(name, attribute, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.objects[name]
	if !ok {
		panic("probe: no object is named " + name)
	}
	if _, ok := o.writeOnly[attribute]; ok {
		o.writeOnly[attribute] = value
		return
	}
	o.stored[attribute] = value
}

// Remove deletes an object behind the engine's back.
func (s *Server) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, name)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var req Request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if !s.passGate(w, r, req) {
		return
	}
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	// Tests kill the engine in mid-request, so nobody may be left to answer.
	_ = json.NewEncoder(w).Encode(s.answer(req, bearer))
}

func (s *Server) answer(req Request, bearer string) Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	event := Event{Op: req.Op, Name: req.Name, Token: req.Token, Bearer: bearer}
	if message, refused := s.refusal(req, bearer); refused {
		s.failures = append(s.failures, event)
		return Response{Error: message}
	}
	if req.Op == Open {
		event.Token = rand.Text()
	}
	s.events = append(s.events, event)

	switch req.Op {
	case Create:
		s.objects[req.Name] = &object{writeOnly: map[string]string{}}
		s.write(req)
	case Update:
		s.write(req)
	case Delete:
		delete(s.objects, req.Name)
	case Open, Renew, Close:
		answer := Response{Token: event.Token}
		if o, ok := s.objects[req.Name]; ok && req.Op == Open {
			answer.Stored = maps.Clone(o.writeOnly)
		}
		return answer
	case Import:
		return s.withID(req.Token)
	case Read, Login:
	}
	o, ok := s.objects[req.Name]
	if !ok {
		return Response{Missing: true}
	}
	return Response{Stored: o.view()}
}

func (s *Server) withID(id string) Response {
	for _, o := range s.objects {
		if o.stored["id"] == id {
			return Response{Stored: o.view()}
		}
	}
	return Response{Error: "no object has the id " + id}
}

func (s *Server) write(req Request) {
	o := s.objects[req.Name]
	o.stored = req.Stored
	if len(req.WriteOnly) == 0 {
		return
	}
	// A write-only map is replaced as a whole.
	for path := range req.WriteOnly {
		if attribute, _, isMap := strings.Cut(path, "_wo."); isMap {
			maps.DeleteFunc(o.writeOnly, func(old, _ string) bool { return strings.HasPrefix(old, attribute+"_wo.") })
		}
	}
	maps.Copy(o.writeOnly, req.WriteOnly)
	o.serial++
	s.writes[req.Name] = append(s.writes[req.Name], Write{Op: req.Op, Values: req.values()})
}

func (o *object) view() map[string]string {
	view := map[string]string{}
	maps.Copy(view, o.stored)
	view["serial"] = strconv.Itoa(o.serial)
	return view
}

func (r Request) values() map[string]string {
	values := map[string]string{}
	maps.Copy(values, r.Stored)
	maps.Copy(values, r.WriteOnly)
	return values
}
