package inputs

import (
	"fmt"
	"maps"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

func (r *reader) ephemeral(vars []v1alpha1.EphemeralVar) (map[string]Value, error) {
	values := map[string]Value{}
	for _, v := range vars {
		var (
			value Value
			err   error
		)
		field := fmt.Sprintf("ephemeralVars entry %q", v.Name)
		switch {
		case v.SecretKeyRef != nil:
			value, err = r.key(kindSecret, *v.SecretKeyRef, newest, field)
			value.rewrites = r.answers[object{kindSecret, v.SecretKeyRef.Name}].annotations[names.Rewrite(v.SecretKeyRef.Key)]
		case v.SecretRef != nil:
			o := object{kindSecret, v.SecretRef.Name}
			value = Value{Origin: o.String(), Secret: true}
			value.Map, err = r.whole(o, newest, field)
			for _, key := range slices.Sorted(maps.Keys(value.Map)) {
				value.rewrites += r.answers[o].annotations[names.Rewrite(key)]
			}
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		values[v.Name] = value
	}
	return values, nil
}

func (r *reader) vars(vars []v1alpha1.Var, pinned map[string]string) (map[string]Value, error) {
	values := map[string]Value{}
	for _, v := range vars {
		var err error
		field := fmt.Sprintf("vars entry %q", v.Name)
		switch {
		case v.ValueFrom == nil:
		case v.Value != nil:
			// CEL cannot see a field that takes any JSON, so the API server lets this through.
			err = failure.Permanent(v1alpha1.ReasonValueInvalid, "%s has both value and valueFrom: remove one", field)
		case v.ValueFrom.SecretKeyRef != nil:
			values[v.Name], err = r.key(kindSecret, *v.ValueFrom.SecretKeyRef, newest, field)
		case v.ValueFrom.WorkspaceOutput != nil:
			ref := v.ValueFrom.WorkspaceOutput
			values[v.Name] = Value{Text: secret.New(pinned[v.Name]), JSON: true, Origin: fmt.Sprintf("output %q of Workspace %q", ref.Output, ref.Name)}
		default:
			ref := *v.ValueFrom.ConfigMapKeyRef
			if text, ok := pinned[v.Name]; ok {
				values[v.Name] = object{kindConfigMap, ref.Name}.value(ref.Key, secret.New(text))
			} else {
				values[v.Name], err = r.key(kindConfigMap, ref, newest, field)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (r *reader) env(config v1alpha1.Configuration) (map[string]Value, error) {
	values := map[string]Value{}
	for _, from := range config.EnvFrom {
		kind, ref := envFromObject(from)
		o := object{kind, ref.Name}
		data, err := r.whole(o, published, "envFrom")
		if err != nil && !excused(err, ref.Optional) {
			return nil, err
		}
		for key, text := range data {
			values[from.Prefix+key] = o.value(key, text)
		}
	}
	for _, v := range config.Env {
		field := fmt.Sprintf("env entry %q", v.Name)
		if v.ValueFrom == nil {
			values[v.Name] = Value{Text: secret.New(v.Value), Origin: field}
			continue
		}
		kind, ref := envObject(*v.ValueFrom)
		value, err := r.key(kind, ref.KeyReference, published, field)
		if err == nil {
			values[v.Name] = value
		} else if !excused(err, ref.Optional) {
			return nil, err
		}
	}
	return values, nil
}

func (r *reader) credentials(config v1alpha1.Configuration, s *Snapshot) (err error) {
	source, state, key, earlier := credentialRefs(config)
	if source != nil {
		if s.SourceAuth, err = r.whole(object{kindSecret, source.Name}, published, "the source's secretRef"); err != nil {
			return err
		}
	}
	if state != nil {
		if s.StateAuth, err = r.whole(object{kindSecret, state.Name}, published, "state.s3.secretRef"); err != nil {
			return err
		}
	}
	if s.StateKey, err = r.stateKey(key, "state.encryption"); err != nil {
		return err
	}
	s.EarlierKey, err = r.stateKey(earlier, "state.encryption.previous")
	return err
}

func (r *reader) stateKey(ref *v1alpha1.KeyReference, field string) (secret.Value, error) {
	if ref == nil {
		return secret.Value{}, nil
	}
	value, err := r.key(kindSecret, *ref, published, field)
	return value.Text, err
}

// excused reports whether err is only the absence of something optional.
func excused(err error, optional bool) bool {
	_, absent := failure.As(err)
	return optional && absent
}

func envFromObject(from v1alpha1.EnvFromSource) (string, *v1alpha1.EnvReference) {
	if from.SecretRef != nil {
		return kindSecret, from.SecretRef
	}
	return kindConfigMap, from.ConfigMapRef
}

func envObject(from v1alpha1.EnvVarSource) (string, *v1alpha1.EnvKeyReference) {
	if from.SecretKeyRef != nil {
		return kindSecret, from.SecretKeyRef
	}
	return kindConfigMap, from.ConfigMapKeyRef
}

func credentialRefs(config v1alpha1.Configuration) (source, state *v1alpha1.LocalReference, key, earlier *v1alpha1.KeyReference) {
	if config.State != nil && config.State.S3 != nil {
		state = config.State.S3.SecretRef
	}
	if config.State != nil && config.State.Encryption != nil {
		key = config.State.Encryption.SecretKeyRef
		if previous := config.State.Encryption.Previous; previous != nil {
			earlier = previous.SecretKeyRef
		}
	}
	return config.Source.SecretRef(), state, key, earlier
}

// References names every Secret and ConfigMap that Read asks for, sorted.
// It decides what a runner's Role allows and which changes wake a Workspace.
func References(target v1alpha1.Target) (secrets, configMaps []string) {
	config := target.Configuration
	byKind := map[string][]string{}
	add := func(kind, name string) { byKind[kind] = append(byKind[kind], name) }
	source, state, key, earlier := credentialRefs(config)
	wholes, keys := []*v1alpha1.LocalReference{source, state}, []*v1alpha1.KeyReference{key, earlier}

	if ref := config.Source.ConfigMapRef; ref != nil {
		add(kindConfigMap, ref.Name)
	}
	for _, staged := range target.Staged {
		add(kindSecret, staged.StagingSecret.Name)
	}
	for _, v := range config.EphemeralVars {
		wholes, keys = append(wholes, v.SecretRef), append(keys, v.SecretKeyRef)
	}
	for _, v := range config.Vars {
		if v.ValueFrom != nil {
			keys = append(keys, v.ValueFrom.SecretKeyRef)
			if ref := v.ValueFrom.ConfigMapKeyRef; ref != nil && !pinned(target, v.Name) {
				add(kindConfigMap, ref.Name)
			}
		}
	}
	for _, from := range config.EnvFrom {
		kind, ref := envFromObject(from)
		add(kind, ref.Name)
	}
	for _, v := range config.Env {
		if v.ValueFrom != nil {
			kind, ref := envObject(*v.ValueFrom)
			add(kind, ref.Name)
		}
	}
	for _, ref := range wholes {
		if ref != nil {
			add(kindSecret, ref.Name)
		}
	}
	for _, ref := range keys {
		if ref != nil {
			add(kindSecret, ref.Name)
		}
	}
	sorted := func(kind string) []string { return slices.Compact(slices.Sorted(slices.Values(byKind[kind]))) }
	return sorted(kindSecret), sorted(kindConfigMap)
}
