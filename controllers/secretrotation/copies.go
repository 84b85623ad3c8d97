package secretrotation

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

// copied is an entry of copyTo, and what is known of its Secret.
type copied struct {
	v1alpha1.Copy
	// problem says why it cannot be written, and stale is true if it lacks something of the live Secret's.
	problem   string
	stale     bool
	consumers map[v1alpha1.Workload]consumer
}

func (c copied) id() string { return c.Namespace + "/" + c.Name }

// observeCopies says the same of a Secret that is missing as of one that does not accept, so nothing is learnt of a namespace that has not agreed.
func (r *Reconciler) observeCopies(ctx context.Context, seen *observation) error {
	rotation := seen.rotation
	self := rotation.Namespace + "/" + rotation.Name
	for _, spec := range rotation.Spec.CopyTo {
		c := copied{Copy: spec}
		target, err := readSecret(ctx, r.Reader, spec.Namespace, spec.Name)
		switch {
		case err != nil && !apierrors.IsForbidden(err):
			return err
		case target == nil || target.Annotations[v1alpha1.AcceptFromAnnotation] != self:
			c.problem = fmt.Sprintf("Secret %q must exist, where the operator can reach it, and have the annotation %s: %s", c.id(), v1alpha1.AcceptFromAnnotation, self)
		case target.Immutable != nil && *target.Immutable:
			c.problem = fmt.Sprintf("Secret %q is immutable: replace it with one that is not", c.id())
		case seen.livePrint != "":
			c.stale, seen.targets[c.id()] = !maps.EqualFunc(target.Data, withKeysOf(rotation, seen.live, target).Data, bytes.Equal), target
		}
		if c.problem == "" && (seen.following || slices.Contains(rotation.Status.PendingCopies, c.id())) {
			c.consumers = r.readConsumers(ctx, spec.Namespace, spec.Restart)
			for ref, found := range c.consumers {
				// The annotation gives no say over a workload that does not use the Secret.
				found.absent = found.absent || (!found.unread && !slices.Contains(found.Secrets, spec.Name))
				c.consumers[ref] = found
			}
		}
		seen.copies = append(seen.copies, c)
	}
	return nil
}

// withKeysOf returns a copy's Secret with the keys that Silken writes as the live Secret has them. No other key leaves its namespace.
func withKeysOf(rotation *v1alpha1.SecretRotation, live, target *corev1.Secret) *corev1.Secret {
	next := editable(target, metav1.ObjectMeta{})
	for _, key := range managedKeys(rotation.Spec) {
		if value, has := live.Data[key]; has {
			next.Data[key] = value
		} else {
			delete(next.Data, key)
		}
	}
	return next
}

// chooseCopies stores that a copy is due before it is written, so that no crash skips the restart of its workloads.
func (d *decision) chooseCopies() {
	var pending []string
	for _, c := range d.copies {
		stored := slices.Contains(d.status.PendingCopies, c.id())
		if stored || (c.stale && d.mayRestart()) {
			pending = append(pending, c.id())
		}
		if stored && c.problem == "" && d.mayRestart() {
			d.copy = append(d.copy, c)
		}
	}
	d.status.PendingCopies = pending
}

// unwritten reports whether a copy, or a restart of its workloads, is still due.
func (d *decision) unwritten(c copied) bool {
	return c.stale || slices.Contains(d.rotation.Status.PendingCopies, c.id())
}

func (d *decision) copyProblems() (problems []string) {
	for _, c := range d.copies {
		if c.problem != "" {
			problems = append(problems, c.problem)
		}
	}
	return problems
}

// copyOut writes the plan's copies, restarts their workloads, and records the outcome in the plan.
func (r *Reconciler) copyOut(ctx context.Context, seen *observation, p *plan) {
	for _, c := range p.copy {
		if err := r.writeCopy(ctx, seen, c, p); err != nil {
			if p.wakeWithin(shortestRetry); !lostRace(err) && !failed(p.verdict) {
				p.verdict = condition.Retrying.Because(v1alpha1.ReasonCopyRefused, "Secret %q: %v", c.id(), err)
			}
			continue
		}
		p.status.PendingCopies = slices.DeleteFunc(p.status.PendingCopies, func(id string) bool { return id == c.id() })
		r.noteSwitch(p)
	}
}

func (r *Reconciler) writeCopy(ctx context.Context, seen *observation, c copied, p *plan) error {
	if target := seen.targets[c.id()]; c.stale {
		if err := save(ctx, r.Client, target, withKeysOf(seen.rotation, seen.live, target)); err != nil {
			return err
		}
		ctrl.LoggerFrom(ctx).Info("Wrote a copy", "secret", c.id(), "version", p.status.Version)
	}
	for _, workload := range c.Restart {
		switch {
		case c.consumers[workload].absent:
			p.announce(corev1.EventTypeWarning, string(v1alpha1.ReasonRestartFailed), "There is no %s %q that uses Secret %q", workload.Kind, workload.Name, c.id())
		case !workloads.Restartable(workload):
		case c.consumers[workload].unread:
			return fmt.Errorf("%s %q cannot be read", workload.Kind, workload.Name)
		default:
			if err := r.annotate(ctx, seen.rotation, c.Namespace, restart{Workload: workload}); err != nil {
				return err
			}
		}
	}
	return nil
}
