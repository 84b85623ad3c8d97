package inputs

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

// object is a Secret or ConfigMap by kind and name.
type object struct{ kind, name string }

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

func (o object) String() string { return fmt.Sprintf("%s %q", o.kind, o.name) }

func (o object) missing(field string) error {
	reason := v1alpha1.ReasonSecretNotFound
	if o.kind == kindConfigMap {
		reason = v1alpha1.ReasonConfigMapNotFound
	}
	return failure.New(reason, "%s does not exist: create it, or change %s", o, field)
}

// readsAtOnce is how many requests one snapshot may have in flight.
const readsAtOnce = 8

// answer is what the API server said of an object. data is nil if that does not exist.
type answer struct {
	data        map[string]secret.Value
	annotations map[string]string
	err         error
}

// reader has the objects of a target, each as it was read once.
type reader struct {
	answers map[object]answer
	// staged holds the values about to be published, by live Secret and key.
	staged map[object]map[string]secret.Value
	// generated are the keys that a SecretRotation fills if they are missing.
	generated map[v1alpha1.KeyReference]bool
}

// newReader reads staged values before any live one. A value is published before its staging Secret goes,
// so in this order a rotation that ends meanwhile can never yield the old value.
func newReader(ctx context.Context, from client.Reader, namespace string, target v1alpha1.Target) (*reader, error) {
	r := &reader{map[object]answer{}, map[object]map[string]secret.Value{}, map[v1alpha1.KeyReference]bool{}}
	r.load(ctx, from, namespace, v1alpha1.Target{Staged: target.Staged})
	for _, entry := range target.Staged {
		r.generated[entry.SecretKeyRef] = true
		staging := r.answers[object{kindSecret, entry.StagingSecret.Name}]
		if staging.err != nil {
			return nil, staging.err
		}
		if value, ok := staging.data[entry.SecretKeyRef.Key]; ok {
			live := object{kindSecret, entry.SecretKeyRef.Name}
			if r.staged[live] == nil {
				r.staged[live] = map[string]secret.Value{}
			}
			r.staged[live][entry.SecretKeyRef.Key] = value
		}
	}
	r.load(ctx, from, namespace, target)
	return r, nil
}

// load reads, side by side, the objects of a target that have not been read.
func (r *reader) load(ctx context.Context, from client.Reader, namespace string, target v1alpha1.Target) {
	var unread []object
	secrets, configMaps := References(target)
	for kind, named := range map[string][]string{kindSecret: secrets, kindConfigMap: configMaps} {
		for _, name := range named {
			if _, read := r.answers[object{kind, name}]; !read {
				unread = append(unread, object{kind, name})
			}
		}
	}
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	answers := make([]answer, len(unread))
	for i, o := range unread {
		reads.Go(func() error {
			answers[i] = o.read(ctx, from, namespace)
			return nil
		})
	}
	_ = reads.Wait() // An error is told when its object is used, so that the same one always comes first.
	for i, o := range unread {
		r.answers[o] = answers[i]
	}
}

func (o object) read(ctx context.Context, from client.Reader, namespace string) (a answer) {
	get := func(into client.Object) error {
		return failure.Contain(func() error { return from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: o.name}, into) })
	}
	if o.kind == kindSecret {
		var found corev1.Secret
		a.err = get(&found)
		a.data, a.annotations = secret.Map(found.Data), found.Annotations
	} else {
		var found corev1.ConfigMap
		a.err = get(&found)
		a.data = secret.Map(found.BinaryData)
		for name, text := range found.Data {
			a.data[name] = secret.New(text)
		}
	}
	switch {
	case apierrors.IsNotFound(a.err):
		return answer{}
	case a.err != nil:
		return answer{err: fmt.Errorf("reading %s: %w", o, a.err)}
	}
	return a
}
