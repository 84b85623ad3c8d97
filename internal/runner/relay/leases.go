package relay

// OpenTofu closes an ephemeral resource only after everything that uses it has succeeded. When an apply fails or is
// stopped, a lease on a credential stays live until it expires. So the relay closes those that are left.

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/silken-operator/silken/internal/core/secret"
)

const (
	openMethod  = "OpenEphemeralResource"
	renewMethod = "RenewEphemeralResource"
	closeMethod = "CloseEphemeralResource"

	// closeTimeout is for all of one provider's leases.
	closeTimeout = time.Minute
)

// Field numbers, which versions 5 and 6 of the plugin protocol share.
const (
	requestTypeName     protowire.Number = 1
	requestPrivate      protowire.Number = 2 // of a renew or a close
	responseDiagnostics protowire.Number = 1
	openConfig          protowire.Number = 2
	openResult          protowire.Number = 3
	valueMsgpack        protowire.Number = 1
	openPrivate         protowire.Number = 4
	renewPrivate        protowire.Number = 3
)

// lease is an open ephemeral resource. Its private data is all that a provider needs to close it.
type lease struct{ service, typeName, private string }

// ledger lists the open leases, oldest first.
type ledger struct {
	mu     sync.Mutex
	leases []lease
}

func (l *ledger) observe(method string, request, response *message) {
	service, call := path.Split(method)
	if call != openMethod && call != renewMethod && call != closeMethod {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	named := lease{service: service, typeName: text(request, requestTypeName)}
	if call == openMethod {
		if named.private = text(response, openPrivate); !failed(response, responseDiagnostics) {
			l.leases = append(l.leases, named)
		}
		return
	}
	named.private = text(request, requestPrivate)
	switch at := slices.Index(l.leases, named); {
	case at < 0:
	case call == closeMethod:
		l.leases = slices.Delete(l.leases, at, at+1)
	case !failed(response, responseDiagnostics):
		l.leases[at].private = text(response, renewPrivate)
	}
}

// drain returns the open leases, newest first, since a later one may have been opened with an earlier one.
func (l *ledger) drain() []lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := l.leases
	l.leases = nil
	slices.Reverse(left)
	return left
}

func (l lease) closeRequest() *message {
	wire := protowire.AppendString(protowire.AppendTag(nil, requestTypeName, protowire.BytesType), l.typeName)
	if l.private != "" {
		wire = protowire.AppendString(protowire.AppendTag(wire, requestPrivate, protowire.BytesType), l.private)
	}
	return messageOf(wire)
}

// given lists the strings that an ephemeral resource gave. Those that only repeat
// its arguments are left out: they are names, or secrets that are known already.
func given(request, response *message) (values []secret.Value) {
	arguments := text(request, openConfig)
	for _, encoded := range fields([]byte(text(response, openResult)), valueMsgpack) {
		packed, _ := protowire.ConsumeBytes(encoded)
		for _, value := range packedStrings(packed) {
			if !strings.Contains(arguments, value) {
				values = append(values, secret.New(value))
			}
		}
	}
	return values
}

// packedStrings returns the strings in a value of any type, but not the names of its attributes.
func packedStrings(packed msgpack.RawMessage) (found []string) {
	var (
		text   string
		parts  []msgpack.RawMessage
		object map[string]msgpack.RawMessage
	)
	if msgpack.Unmarshal(packed, &text) == nil {
		return []string{text}
	}
	if msgpack.Unmarshal(packed, &parts) != nil && msgpack.Unmarshal(packed, &object) == nil {
		parts = slices.Collect(maps.Values(object))
	}
	for _, part := range parts {
		found = append(found, packedStrings(part)...)
	}
	return found
}
