package inputs

import (
	"context"
	"fmt"
	"unicode/utf8"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// Pin is Read, and also copies into the target what its module and variables take from ConfigMaps,
// so that a Run can be repeated after those have changed or gone.
func Pin(ctx context.Context, from client.Reader, namespace string, target *v1alpha1.Target) (*Snapshot, error) {
	r, err := newReader(ctx, from, namespace, *target)
	if err != nil {
		return nil, err
	}
	if err := r.pin(target); err != nil {
		return nil, err
	}
	return r.snapshot(*target)
}

func (r *reader) pin(target *v1alpha1.Target) error {
	source := &target.Configuration.Source
	if ref := source.ConfigMapRef; ref != nil {
		o := object{kindConfigMap, ref.Name}
		files, err := r.whole(o, published, "source.configMapRef")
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
		value, err := r.key(kindConfigMap, *v.ValueFrom.ConfigMapKeyRef, published, fmt.Sprintf("vars entry %q", v.Name))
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
