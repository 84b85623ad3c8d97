package probe

// Op is something that the provider asks of the server.
type Op string

// The first five are for managed resources, the rest for ephemeral ones. An Import has no name, and the id as its token.
const (
	Create Op = "create"
	Read   Op = "read"
	Update Op = "update"
	Delete Op = "delete"
	Import Op = "import"
	Open   Op = "open"
	Renew  Op = "renew"
	Close  Op = "close"
)

// Login is an application's request, not the provider's. It fails unless its token is the object's value_wo.
const Login Op = "login"

// CancellableHeader is on the response to a held request that the provider may
// abandon when the engine asks it to stop.
const CancellableHeader = "Probe-Cancellable"

// Request is the body of every call from the provider.
type Request struct {
	Op        Op                `json:"op"`
	Name      string            `json:"name"`
	Token     string            `json:"token,omitempty"`
	Stored    map[string]string `json:"stored,omitempty"`
	WriteOnly map[string]string `json:"writeOnly,omitempty"`
}

// Response is the body of every answer. It carries the error too, since the
// status line of a held request is sent before the outcome is known.
type Response struct {
	Error   string            `json:"error,omitempty"`
	Missing bool              `json:"missing,omitempty"`
	Token   string            `json:"token,omitempty"`
	Stored  map[string]string `json:"stored,omitempty"`
}
