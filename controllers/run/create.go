package run

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// ensure creates objects side by side. Those that outlive Runs are likely to exist, which the cache is trusted to say.
func (r *Reconciler) ensure(ctx context.Context, objects []client.Object) error {
	var work sync.WaitGroup
	errs := make([]error, len(objects))
	for i, object := range objects {
		if metav1.GetControllerOf(object) == nil {
			if found, err := r.metadata(ctx, r.Client, object); err == nil && sameOwner(object, found) {
				continue
			}
		}
		work.Go(func() { errs[i] = failure.Contain(func() error { return r.create(ctx, object) }) })
	}
	work.Wait()
	return cmp.Or(errs...)
}

// metadata reads that of the object with the same kind and name.
func (r *Reconciler) metadata(ctx context.Context, from client.Reader, like client.Object) (*metav1.PartialObjectMetadata, error) {
	kind, err := r.Client.GroupVersionKindFor(like)
	if err != nil {
		return nil, err
	}
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(kind)
	return found, from.Get(ctx, client.ObjectKeyFromObject(like), found)
}

// create makes an object. One that exists must have the same owner or, if it is to have none, the same labels.
func (r *Reconciler) create(ctx context.Context, want client.Object) error {
	kind, err := r.Client.GroupVersionKindFor(want)
	if err != nil {
		return err
	}
	if err = r.Client.Create(ctx, want); apierrors.IsAlreadyExists(err) {
		err = r.settleName(ctx, kind.Kind, want)
	}
	if pod, ok := want.(*corev1.Pod); ok && refusal.Is(err) && leaveUserToCluster(pod) {
		err = r.Client.Create(ctx, pod)
	}
	if err == nil || errors.As(err, new(*failure.Error)) {
		return err
	}
	if named := refusal.Name(err, kind.Kind); refusal.Ending(named) {
		return named
	}
	return failure.New(v1alpha1.ReasonPodNotStarted, "the runner's %s was refused%s: %v", kind.Kind, r.limitRanges(ctx, want, err), err)
}

// settleName deals with an object that has the name of one that is wanted. What was made for an earlier Run of
// this name, or has come back from a backup with no owner, is replaced, since its content is that Run's.
func (r *Reconciler) settleName(ctx context.Context, kind string, want client.Object) error {
	found, err := r.metadata(ctx, r.Reader, want)
	switch {
	case err != nil:
		return err
	case sameOwner(want, found):
		want.SetUID(found.UID)
		if role, ok := want.(*rbacv1.Role); ok {
			return r.correct(ctx, role)
		}
		return nil
	case !names.Labelled(found, labels.Set{names.ManagedByLabel: names.ManagedBy}) || metav1.GetControllerOf(want) == nil:
		return failure.New(v1alpha1.ReasonNameTaken, "%s %q exists and is not this Workspace's: remove it, or rename the Workspace", kind, want.GetName())
	}
	// A pod or a Role that has gone on to another Run may be at work. A binding comes after its Role, which has settled that.
	if owner := metav1.GetControllerOf(found); owner == nil || owner.Name == metav1.GetControllerOf(want).Name || kind == "RoleBinding" {
		if err := r.Client.Delete(ctx, found, client.Preconditions{UID: &found.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
		if err := r.Client.Create(ctx, want); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return failure.New(v1alpha1.ReasonProgressing, "waiting for %s %q of an earlier Workspace of this name to go", kind, want.GetName())
}

// +kubebuilder:rbac:groups="",resources=limitranges,verbs=list

// limitBreach is in the API server's refusal of a pod that breaks a LimitRange, or gets a limit from one that is below its request.
var limitBreach = regexp.MustCompile(`usage per|limit to request ratio|less than or equal to \S+ limit`)

// limitRanges returns, as a clause, those that may be the cause of a refusal, which does not name them.
func (r *Reconciler) limitRanges(ctx context.Context, refused client.Object, err error) string {
	var list corev1.LimitRangeList
	if !limitBreach.MatchString(err.Error()) || r.Reader.List(ctx, &list, client.InNamespace(refused.GetNamespace())) != nil || len(list.Items) == 0 {
		return ""
	}
	var named []string
	for _, limits := range list.Items {
		named = append(named, strconv.Quote(limits.Name))
	}
	return " under LimitRange " + strings.Join(named, " and ") + ", so raise that or set runner.resources within it"
}

// correct replaces a Role that allows something else: one that an earlier release made, or made for fewer rescue Secrets.
func (r *Reconciler) correct(ctx context.Context, want *rbacv1.Role) error {
	had := &rbacv1.Role{}
	if err := r.Reader.Get(ctx, client.ObjectKeyFromObject(want), had); err != nil || equality.Semantic.DeepEqual(had.Rules, want.Rules) {
		return err
	}
	want.UID = ""
	return cmp.Or(r.Client.Delete(ctx, had), r.Client.Create(ctx, want))
}

func sameOwner(want, found client.Object) bool {
	if owner := metav1.GetControllerOf(want); owner != nil {
		return metav1.IsControlledBy(found, &metav1.ObjectMeta{UID: owner.UID})
	}
	return names.Labelled(found, want.GetLabels())
}
