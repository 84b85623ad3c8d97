// Package ui serves the web view. It keeps a live copy of the Workspaces and SecretRotations, and leaves all else to the plugin's commands.
package ui

import (
	"context"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
)

// Cluster is the user's connection.
type Cluster interface {
	// Source lists and watches a kind wherever the page looks, and Ping says whether that still works.
	Source(kind client.ObjectList) cache.ListerWatcher
	Ping(ctx context.Context) error
	Runs(ctx context.Context, ws *v1alpha1.Workspace) ([]v1alpha1.Run, error)
	Plan(ctx context.Context, ws *v1alpha1.Workspace) (*view.Plan, error)
	// Log writes a Run's log until the Run ends.
	Log(ctx context.Context, run types.NamespacedName, to io.Writer) error
	// Forbidden says, by command, why the user may not use it on an object.
	Forbidden(ctx context.Context, object client.Object) map[string]string
	// Command runs one of the plugin's, and returns what it printed.
	Command(ctx context.Context, namespace, verb string, args ...string) (string, error)
}

// Scope says what the page looks at.
type Scope struct {
	Context string `json:"context"`
	User    string `json:"user"`
	// Namespace is empty for all.
	Namespace string `json:"namespace"`
}

//go:embed assets
var assets embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// commands are those that the page may run on each kind, and how each names an object of it.
var commands = map[string]map[string]string{
	kindWorkspaces:  {"approve": "", "run": "", "cancel": "", "suspend": "", "resume": ""},
	kindCredentials: {"rotate": "", "rollback": "", "suspend": "rotation/", "resume": "rotation/"},
}

type server struct {
	cluster Cluster
	scope   Scope
	board   *board
}

// New watches the cluster until ctx ends. It answers only under a loopback name with this port, and shows data only for the token.
func New(ctx context.Context, cluster Cluster, scope Scope, port int, token string) http.Handler {
	s, api, pages := &server{cluster, scope, watch(ctx, cluster)}, http.NewServeMux(), http.NewServeMux()
	api.HandleFunc("GET /api/feed", s.feed)
	api.HandleFunc("GET /api/workspaces/{namespace}/{name}", reply(s.workspace))
	api.HandleFunc("GET /api/workspaces/{namespace}/{name}/plan", reply(s.plan))
	api.HandleFunc("GET /api/credentials/{namespace}/{name}", reply(s.credential))
	api.HandleFunc("GET /api/{kind}/{namespace}/{name}/forbidden", reply(s.forbidden))
	api.HandleFunc("GET /api/runs/{namespace}/{name}/log", s.log)
	api.HandleFunc("POST /api/{kind}/{namespace}/{name}/{verb}", reply(s.command))
	pages.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "open the address that kubectl silken ui printed", http.StatusUnauthorized)
			return
		}
		api.ServeHTTP(w, r)
	})
	pages.Handle("/assets/", http.FileServerFS(assets))
	pages.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/page.html") })

	hosts := []string{fmt.Sprint("127.0.0.1:", port), fmt.Sprint("localhost:", port)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "Referrer-Policy": "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		// Another site can have its own name resolve to this machine, and then passes for the same origin.
		origin := r.Header.Get("Origin")
		if !slices.Contains(hosts, r.Host) || (origin != "http://"+r.Host && (origin != "" || r.Method != http.MethodGet)) {
			http.Error(w, "this answers only its own page, at http://"+hosts[0], http.StatusForbidden)
			return
		}
		pages.ServeHTTP(w, r)
	})
}

// reply sends a result as JSON, and an error as text.
func reply[T any](find func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		found, err := find(r)
		switch {
		case apierrors.IsNotFound(err):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusConflict)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(found) // The page has gone.
		}
	}
}

func named(r *http.Request) types.NamespacedName {
	return types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
}

func (s *server) forbidden(r *http.Request) (map[string]string, error) {
	object, err := s.board.get(r.PathValue("kind"), named(r))
	if err != nil {
		return nil, err
	}
	return s.cluster.Forbidden(r.Context(), object), nil
}

func (s *server) command(r *http.Request) (string, error) {
	verb, key := r.PathValue("verb"), named(r)
	prefix, known := commands[r.PathValue("kind")][verb]
	if !known {
		return "", fmt.Errorf("the page cannot %s %s", verb, r.PathValue("kind"))
	}
	args := []string{prefix + key.Name}
	if verb == "approve" || verb == "cancel" {
		// These act only on the plan or Run that the person was shown.
		args = append(args, r.URL.Query().Get("shown"))
	}
	printed, err := s.cluster.Command(r.Context(), key.Namespace, verb, args...)
	return strings.TrimSpace(printed), err
}

// flushing hands each write to the page at once.
type flushing struct{ http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	defer f.ResponseWriter.(http.Flusher).Flush()
	return f.ResponseWriter.Write(data)
}

func (s *server) log(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := s.cluster.Log(r.Context(), named(r), flushing{w}); err != nil {
		fmt.Fprintln(w, "The log cannot be read:", err)
	}
}
