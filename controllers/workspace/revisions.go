package workspace

import (
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/operator/refs"
)

// otherRefSuffix tells a Workspace's second subscription, for a plan of another ref, from its first. No name has a slash.
const otherRefSuffix = "/other-ref"

// revisions says where each Workspace's branch or tag is, without waiting for the server.
type revisions struct {
	poller *refs.Poller

	mu    sync.Mutex
	asked map[types.NamespacedName]question
}

// question is what makes a Workspace want a fresh answer, and since when.
type question struct {
	generation         int64
	request, operation string
	since              time.Time
}

// lookup returns the revision to run, and false until that is known: to ask is to have the ref polled. After an edit
// or a request it is one that was looked up since, so that a push followed by either is never missed.
func (r *revisions) lookup(ws *v1alpha1.Workspace, spec v1alpha1.Source, auth map[string]secret.Value, now time.Time) (string, bool, error) {
	key := client.ObjectKeyFromObject(ws)
	if own := ws.Spec.Source.Git; own != nil && spec.Git != nil && spec.Git.Ref != own.Ref {
		key.Name += otherRefSuffix
	}
	r.mu.Lock()
	asked := question{ws.Generation, request(ws), ws.Annotations[v1alpha1.OperationAnnotation], r.asked[key].since}
	if asked != r.asked[key] {
		asked.since = now
		r.asked[key] = asked
	}
	r.mu.Unlock()

	every := time.Minute
	if spec.Interval != nil {
		every = spec.Interval.Duration
	}
	if oci := spec.OCI; oci != nil {
		return r.poller.Lookup(key, source.OCI{URL: oci.URL, Ref: oci.Ref, Insecure: oci.Insecure, Auth: auth}, every, asked.since)
	}
	return r.poller.Lookup(key, source.Git{URL: spec.Git.URL, Ref: spec.Git.Ref, Auth: auth}, every, asked.since)
}

// workspaceOf returns the Workspace that a subscription belongs to.
func workspaceOf(subscriber types.NamespacedName) types.NamespacedName {
	subscriber.Name = strings.TrimSuffix(subscriber.Name, otherRefSuffix)
	return subscriber
}

// forgetUnused ends the subscriptions that a Workspace has no more use for.
func (r *revisions) forgetUnused(ws *v1alpha1.Workspace) {
	if origin := ws.Spec.Source; allowsNoRun(ws) || (origin.Git == nil && origin.OCI == nil) {
		r.forget(client.ObjectKeyFromObject(ws))
	} else if op, problem := parseOperation(ws); op == nil || op.PlanRef == "" || problem != nil {
		r.unsubscribe(types.NamespacedName{Namespace: ws.Namespace, Name: ws.Name + otherRefSuffix})
	}
}

func (r *revisions) forget(ws types.NamespacedName) {
	r.unsubscribe(ws)
	r.unsubscribe(types.NamespacedName{Namespace: ws.Namespace, Name: ws.Name + otherRefSuffix})
}

func (r *revisions) unsubscribe(subscriber types.NamespacedName) {
	r.poller.Forget(subscriber)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.asked, subscriber)
}
