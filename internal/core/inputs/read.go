package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Read takes a snapshot of the target's inputs. The reader must not be a cache, and is asked for several objects at once.
func Read(ctx context.Context, from client.Reader, namespace string, target v1alpha1.Target) (*Snapshot, error) {
	r, err := newReader(ctx, from, namespace, target)
	if err != nil {
		return nil, err
	}
	return r.snapshot(target)
}

func (r *reader) snapshot(target v1alpha1.Target) (_ *Snapshot, err error) {
	config, s := target.Configuration, &Snapshot{}
	if s.Ephemeral, err = r.ephemeral(config.EphemeralVars); err != nil {
		return nil, err
	}
	if s.Vars, err = r.vars(config.Vars, target.Values); err != nil {
		return nil, err
	}
	if s.Env, err = r.env(config); err != nil {
		return nil, err
	}
	if err := r.credentials(config, s); err != nil {
		return nil, err
	}
	return s, nil
}

// ReadKey returns a Workspace's fingerprint key. If there is none, the error is the API's NotFound.
func ReadKey(ctx context.Context, from client.Reader, namespace, workspace string) (secret.Key, error) {
	var holder corev1.Secret
	name := names.FingerprintKey(workspace)
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &holder); err != nil {
		return secret.Key{}, err
	}
	key := holder.Data[names.FingerprintKeyField]
	if holder.Labels[v1alpha1.WorkspaceLabel] != names.Label(workspace) || len(key) < 32 {
		return secret.Key{}, failure.New(v1alpha1.ReasonNameTaken,
			"Secret %q is not this Workspace's fingerprint key: delete it, and Silken makes a new one", name)
	}
	return secret.Key{Value: secret.New(string(key))}, nil
}

// view says which values of a Secret an input sees.
type view bool

const (
	// published is for credentials, which work only once a rotation has delivered them.
	published view = false
	// newest is for variables, which do the delivering.
	newest view = true
)

func (r *reader) whole(o object, v view, field string) (map[string]secret.Value, error) {
	found, read := r.answers[o]
	if !read {
		// It must not pass for an optional one that does not exist.
		return nil, fmt.Errorf("%s is not among the references", o)
	}
	data, err := found.data, found.err
	if err != nil {
		return nil, err
	}
	if v == newest && r.staged[o] != nil {
		merged := map[string]secret.Value{}
		maps.Copy(merged, data)
		maps.Copy(merged, r.staged[o])
		return merged, nil
	}
	if data == nil {
		return nil, o.missing(field)
	}
	return data, nil
}

func (r *reader) key(kind string, ref v1alpha1.KeyReference, v view, field string) (Value, error) {
	o := object{kind, ref.Name}
	data, err := r.whole(o, v, field)
	text, ok := data[ref.Key]
	if !ok && (err == nil || excused(err, true)) && v == newest && kind == kindSecret && r.generated[ref] {
		return Value{}, failure.New(v1alpha1.ReasonProgressing, "waiting for the SecretRotation of key %q of %s to generate it", ref.Key, o)
	}
	if err != nil {
		return Value{}, err
	}
	if !ok {
		has := "it is empty"
		if keys := slices.Sorted(maps.Keys(data)); len(keys) > 0 {
			has = "it has " + strings.Join(keys[:min(len(keys), 10)], ", ")
		}
		return Value{}, failure.New(v1alpha1.ReasonKeyNotFound, "%s has no key %q (%s): add the key, or change %s", o, ref.Key, has, field)
	}
	return o.value(ref.Key, text), nil
}

func (o object) value(key string, text secret.Value) Value {
	return Value{Text: text, Origin: fmt.Sprintf("key %q of %s", key, o), Secret: o.kind == kindSecret}
}
