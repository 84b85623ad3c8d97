package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// The kinds, as the page's addresses name them.
const (
	kindWorkspaces  = "workspaces"
	kindCredentials = "credentials"
)

const (
	// gathering lets the changes of one moment share a message.
	gathering = 250 * time.Millisecond
	// A watch whose server has gone says nothing for minutes, so the cluster is asked this often.
	pingInterval = 5 * time.Second
)

// board is the live copy.
type board struct {
	informers map[string]cache.SharedIndexInformer

	mu sync.Mutex
	// changedAt has the revision at which each object last changed or went.
	changedAt map[place]uint64
	revision  uint64
	// refusals say why a kind cannot be listed, and lost why the cluster cannot be reached.
	refusals map[string]string
	lost     string
}

type place struct {
	kind string
	types.NamespacedName
}

func watch(ctx context.Context, cluster Cluster) *board {
	b := &board{changedAt: map[place]uint64{}, refusals: map[string]string{}}
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	b.informers = map[string]cache.SharedIndexInformer{
		kindWorkspaces:  cache.NewSharedIndexInformer(cluster.Source(&v1alpha1.WorkspaceList{}), &v1alpha1.Workspace{}, 0, byNamespace),
		kindCredentials: cache.NewSharedIndexInformer(cluster.Source(&v1alpha1.SecretRotationList{}), &v1alpha1.SecretRotation{}, 0, byNamespace),
	}
	for kind, informer := range b.informers {
		changed := func(object any) {
			name, _ := cache.DeletionHandlingObjectToName(object) // Both kinds have metadata.
			b.edit(func() { b.revision++; b.changedAt[place{kind, name.AsNamespacedName()}] = b.revision })
		}
		// These fail only on an informer that has been started.
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, now any) { changed(now) }, DeleteFunc: changed})
		_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { b.edit(func() { b.refusals[kind] = err.Error() }) })
		_ = informer.SetTransform(func(object any) (any, error) {
			object.(client.Object).SetManagedFields(nil)
			return object, nil
		})
		go informer.RunWithContext(ctx)
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 2*pingInterval)
		defer cancel()
		lost := ""
		if err := cluster.Ping(ctx); err != nil {
			lost = err.Error()
		}
		b.edit(func() { b.lost = lost })
	}, pingInterval)
	return b
}

func (b *board) edit(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// get returns the board's own copy, which must not be changed.
func (b *board) get(kind string, key types.NamespacedName) (client.Object, error) {
	if informer := b.informers[kind]; informer != nil {
		if object, found, _ := informer.GetStore().GetByKey(key.String()); found {
			return object.(client.Object), nil
		}
	}
	return nil, apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource(kind).GroupResource(), key.String())
}

func inNamespace[T any](b *board, kind, namespace string) (all []T) {
	found, _ := b.informers[kind].GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // It has that index.
	for _, object := range found {
		all = append(all, *object.(*T))
	}
	return all
}

// standing is how far the board can be believed.
type standing struct {
	Scope
	// Loaded is true once each kind has been listed, or refused.
	Loaded  bool   `json:"loaded"`
	Refused string `json:"refused"`
	Lost    string `json:"lost"`
}

// update has the rows that have changed, by namespace and name. One that has gone is null.
type update struct {
	standing
	Workspaces  map[string]*workspaceRow  `json:"workspaces"`
	Credentials map[string]*credentialRow `json:"credentials"`
}

func (b *board) since(revision uint64) (u update, next uint64) {
	u = update{standing: standing{Loaded: true}, Workspaces: map[string]*workspaceRow{}, Credentials: map[string]*credentialRow{}}
	var changed []place
	b.edit(func() {
		for _, kind := range []string{kindWorkspaces, kindCredentials} {
			if !b.informers[kind].HasSynced() {
				u.Loaded, u.Refused = u.Loaded && b.refusals[kind] != "", cmp.Or(u.Refused, b.refusals[kind])
			}
		}
		for at, changedAt := range b.changedAt {
			if changedAt > revision {
				changed = append(changed, at)
			}
		}
		u.Lost, next = b.lost, b.revision
	})
	for _, at := range changed {
		object, _ := b.get(at.kind, at.NamespacedName)
		if ws, _ := object.(*v1alpha1.Workspace); at.kind == kindWorkspaces {
			u.Workspaces[at.String()] = newWorkspaceRow(ws)
		} else {
			rotation, _ := object.(*v1alpha1.SecretRotation)
			u.Credentials[at.String()] = newCredentialRow(rotation)
		}
	}
	return u, next
}

// feed sends a line of JSON with every row, and then one whenever something changes.
func (s *server) feed(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	var (
		sent uint64
		told *standing
	)
	wait.UntilWithContext(r.Context(), func(context.Context) {
		u, next := s.board.since(sent)
		if u.Scope = s.scope; told == nil || *told != u.standing || next > sent {
			_ = json.NewEncoder(flushing{w}).Encode(u) // The request's context ends too.
		}
		sent, told = next, &u.standing
	}, gathering)
}
