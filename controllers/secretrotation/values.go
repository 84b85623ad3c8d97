package secretrotation

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/credential"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// earlierPrefix begins the keys of the kept values that came before the newest.
const earlierPrefix = "earlier-"

func generate(spec *v1alpha1.Generate) ([]byte, error) {
	value, err := credential.Generate(*spec)
	return []byte(value.Reveal()), err
}

// propose generates a value, or takes the one that a rollback returns to, and keeps it with those before it that a sink may
// still hold. That Secret has no owner, since it may come to hold the only password that works.
func (r *Reconciler) propose(ctx context.Context, seen *observation) (value []byte, err error) {
	rotation, ref := seen.rotation, *seen.rotation.Spec.SecretKeyRef
	if rotation.Status.Rollback != nil && seen.previous != nil {
		value = seen.previous.Data[ref.Key]
	} else if value, err = generate(rotation.Spec.Generate); err != nil {
		return nil, err
	}
	// If a policy or the Secret's type refuses the value, find that out before any sink has it.
	keys := valueKeys(rotation.Spec.Generate, ref, value)
	if err := writeLive(ctx, client.NewDryRunClient(r.Client), seen, keys); err != nil {
		return nil, err
	}
	if err := r.rehearseCheck(ctx, seen, keys); err != nil {
		return nil, err
	}
	kept := editable(seen.keptIn, ownMeta(rotation, names.Kept(rotation.Name)))
	if seen.keptIn != nil {
		kept.Data[fmt.Sprint(earlierPrefix, len(kept.Data))] = kept.Data[ref.Key]
	}
	maps.Copy(kept.Data, keys)
	if err := save(ctx, r.Client, seen.keptIn, kept); err != nil {
		return nil, fmt.Errorf("writing Secret %q: %w", kept.Name, err)
	}
	ctrl.LoggerFrom(ctx).Info("Kept the next value", "secret", kept.Name)
	return value, nil
}

// stage puts a value where the Workspaces that write it find it.
func (r *Reconciler) stage(ctx context.Context, rotation *v1alpha1.SecretRotation, value []byte) error {
	return r.createOwn(ctx, rotation, names.Staging(rotation.Name), valueKeys(rotation.Spec.Generate, *rotation.Spec.SecretKeyRef, value), "Staged a new value")
}

// publish gives the live Secret a slot's keys, or the staged value, in one update.
func (r *Reconciler) publish(ctx context.Context, seen *observation, from string) error {
	rotation, ref := seen.rotation, seen.rotation.Spec.SecretKeyRef
	if keepsPrevious(rotation) && seen.livePrint != "" {
		previous := editable(seen.previous, ownedMeta(rotation, names.Previous(rotation.Name)))
		previous.Data[ref.Key] = seen.live.Data[ref.Key]
		if err := save(ctx, r.Client, seen.previous, previous); err != nil {
			return fmt.Errorf("writing Secret %q: %w", previous.Name, err)
		}
	}
	err := writeLive(ctx, r.Client, seen, seen.credentials[from])
	if err == nil {
		ctrl.LoggerFrom(ctx).Info("Published a value", "secret", ref.Name, "slot", from)
	}
	return err
}

// writeLive changes the live Secret as it was observed.
func writeLive(ctx context.Context, to client.Writer, seen *observation, keys map[string][]byte) error {
	next, err := compose(seen.rotation, seen.live, keys)
	if err != nil {
		return err
	}
	if err = save(ctx, to, seen.live, next); err == nil || lostRace(err) || refusal.Ending(err) {
		return err
	}
	return failure.New(v1alpha1.ReasonPublishFailed, "Secret %q cannot be given a new value: %v", next.Name, err)
}

// fill writes generated slots, with one update for each Secret. Those have no owner, since they hold what logs in.
func (r *Reconciler) fill(ctx context.Context, seen *observation, fills []fill) (err error) {
	rotation, changed := seen.rotation, map[string]*corev1.Secret{}
	for _, f := range fills {
		var value []byte
		ref := slotRef(rotation, f.slot)
		if f.fromLive {
			value = seen.live.Data[rotation.Spec.SecretKeyRef.Key]
		} else if value, err = generate(rotation.Spec.Generate); err != nil {
			return err
		}
		if changed[ref.Name] == nil {
			changed[ref.Name] = editable(seen.secrets.seen[ref.Name], metav1.ObjectMeta{Namespace: rotation.Namespace, Name: ref.Name})
		}
		maps.Copy(changed[ref.Name].Data, valueKeys(rotation.Spec.Generate, ref, value))
	}
	for name, next := range changed {
		if err := save(ctx, r.Client, seen.secrets.seen[name], next); lostRace(err) || refusal.Ending(err) {
			return err
		} else if err != nil {
			return failure.New(v1alpha1.ReasonPublishFailed, "Secret %q cannot be given a slot's value: %v", name, err)
		}
		ctrl.LoggerFrom(ctx).Info("Gave a slot a value", "secret", name)
	}
	return nil
}

// slotRef is the key that Workspaces read a generated slot's value from. With no such slot, they read the live one.
func slotRef(rotation *v1alpha1.SecretRotation, name string) v1alpha1.KeyReference {
	slots := rotation.Spec.Slots
	if at := slices.IndexFunc(slots, func(s v1alpha1.Slot) bool { return s.Name == name && s.SecretKeyRef != nil }); at >= 0 {
		return *slots[at].SecretKeyRef
	}
	return *rotation.Spec.SecretKeyRef
}

// rewrite changes what identifies the live value to its writers, so that they deliver it as if it were new.
func (r *Reconciler) rewrite(ctx context.Context, seen *observation, p *plan) error {
	if p.rewrite == "" {
		return nil
	}
	ref := slotRef(seen.rotation, p.status.ActiveSlot)
	holder := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: seen.rotation.Namespace, Name: ref.Name}}
	err := r.setAnnotation(ctx, holder, names.Rewrite(ref.Key), p.rewrite)
	if err == nil {
		ctrl.LoggerFrom(ctx).Info("Asked for the live value to be written again", "secret", ref.Name)
	}
	return err
}
