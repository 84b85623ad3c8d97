package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Read takes a snapshot of the target's inputs. The reader must not be a cache.
func Read(ctx context.Context, from client.Reader, namespace string, target v1alpha1.Target) (*Snapshot, error) {
	r, err := newReader(ctx, from, namespace, target.Staged)
	if err != nil {
		return nil, err
	}
	return r.snapshot(ctx, target)
}

func (r *reader) snapshot(ctx context.Context, target v1alpha1.Target) (_ *Snapshot, err error) {
	config, s := target.Configuration, &Snapshot{}
	if s.Ephemeral, err = r.ephemeral(ctx, config.EphemeralVars); err != nil {
		return nil, err
	}
	if s.Vars, err = r.vars(ctx, config.Vars, target.Values); err != nil {
		return nil, err
	}
	if s.Env, err = r.env(ctx, config); err != nil {
		return nil, err
	}
	if err := r.credentials(ctx, config, s); err != nil {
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

type reader struct {
	from      client.Reader
	namespace string
	// seen holds each object's data, and nil for one that does not exist.
	seen map[object]map[string]secret.Value
	// staged holds the values about to be published, by live Secret and key.
	staged map[object]map[string]secret.Value
	// generated are the keys that a SecretRotation fills if they are missing.
	generated map[v1alpha1.KeyReference]bool
	// annotations are those of each Secret.
	annotations map[string]map[string]string
}

// newReader reads staged values before any live one. A value is published before its staging Secret goes,
// so in this order a rotation that ends meanwhile can never yield the old value.
func newReader(ctx context.Context, from client.Reader, namespace string, staged []v1alpha1.StagedKey) (*reader, error) {
	r := &reader{from, namespace, map[object]map[string]secret.Value{}, map[object]map[string]secret.Value{}, map[v1alpha1.KeyReference]bool{}, map[string]map[string]string{}}
	for _, entry := range staged {
		r.generated[entry.SecretKeyRef] = true
		data, err := r.load(ctx, object{kindSecret, entry.StagingSecret.Name})
		if err != nil {
			return nil, err
		}
		if value, ok := data[entry.SecretKeyRef.Key]; ok {
			live := object{kindSecret, entry.SecretKeyRef.Name}
			if r.staged[live] == nil {
				r.staged[live] = map[string]secret.Value{}
			}
			r.staged[live][entry.SecretKeyRef.Key] = value
		}
	}
	return r, nil
}

func (r *reader) load(ctx context.Context, o object) (map[string]secret.Value, error) {
	if data, ok := r.seen[o]; ok {
		return data, nil
	}
	var (
		data map[string]secret.Value
		err  error
		key  = client.ObjectKey{Namespace: r.namespace, Name: o.name}
	)
	if o.kind == kindSecret {
		var found corev1.Secret
		err = r.from.Get(ctx, key, &found)
		data, r.annotations[o.name] = secret.Map(found.Data), found.Annotations
	} else {
		var found corev1.ConfigMap
		err = r.from.Get(ctx, key, &found)
		data = secret.Map(found.BinaryData)
		for name, text := range found.Data {
			data[name] = secret.New(text)
		}
	}
	if apierrors.IsNotFound(err) {
		data = nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", o, err)
	}
	r.seen[o] = data
	return data, nil
}

// view says which values of a Secret an input sees.
type view bool

const (
	// published is for credentials, which work only once a rotation has delivered them.
	published view = false
	// newest is for variables, which do the delivering.
	newest view = true
)

func (r *reader) whole(ctx context.Context, o object, v view, field string) (map[string]secret.Value, error) {
	data, err := r.load(ctx, o)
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

func (r *reader) key(ctx context.Context, kind string, ref v1alpha1.KeyReference, v view, field string) (Value, error) {
	o := object{kind, ref.Name}
	data, err := r.whole(ctx, o, v, field)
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

// Pin is Read, and also copies into the target what its module and variables take from ConfigMaps,
// so that a Run can be repeated after those have changed or gone.
func Pin(ctx context.Context, from client.Reader, namespace string, target *v1alpha1.Target) (*Snapshot, error) {
	r, err := newReader(ctx, from, namespace, target.Staged)
	if err != nil {
		return nil, err
	}
	if err := r.pin(ctx, target); err != nil {
		return nil, err
	}
	return r.snapshot(ctx, *target)
}

func (r *reader) pin(ctx context.Context, target *v1alpha1.Target) error {
	source := &target.Configuration.Source
	if ref := source.ConfigMapRef; ref != nil {
		o := object{kindConfigMap, ref.Name}
		files, err := r.whole(ctx, o, published, "source.configMapRef")
		if err != nil {
			return err
		}
		if len(files) == 0 || len(files) > maxFiles {
			return failure.Permanent(v1alpha1.ReasonSourceInvalid, "%s has %d keys: a module needs 1 to %d files", o, len(files), maxFiles)
		}
		source.ConfigMapRef, source.Inline = nil, map[string]string{}
		for name, content := range files {
			if source.Inline[name], err = pinnable(o.value(name, content)); err != nil {
				return err
			}
		}
	}
	for _, v := range target.Configuration.Vars {
		if v.ValueFrom == nil || v.ValueFrom.ConfigMapKeyRef == nil || pinned(*target, v.Name) {
			continue
		}
		value, err := r.key(ctx, kindConfigMap, *v.ValueFrom.ConfigMapKeyRef, published, fmt.Sprintf("vars entry %q", v.Name))
		if err != nil {
			return err
		}
		if target.Values == nil {
			target.Values = map[string]string{}
		}
		if target.Values[v.Name], err = pinnable(value); err != nil {
			return err
		}
	}
	return nil
}

// maxFiles is the API's limit on an inline source.
const maxFiles = 200

func pinnable(value Value) (string, error) {
	if text := value.Text.Reveal(); utf8.ValidString(text) {
		return text, nil
	}
	return "", failure.Permanent(v1alpha1.ReasonValueInvalid, "%s is not UTF-8 text: save it as that", value.Origin)
}

func pinned(target v1alpha1.Target, variable string) bool {
	_, found := target.Values[variable]
	return found
}
