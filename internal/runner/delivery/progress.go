package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
)

// Progress is how far each source has been delivered, as status shows it.
type Progress struct {
	// Renewed is true once a renewal has replaced its resource.
	Renewed   bool
	Rotations []v1alpha1.Rotation
	Delivered []v1alpha1.SourceValue
}

func progressOf(kept *record.Record, sources []rotation.Source) (p Progress) {
	for _, s := range sources {
		entry := kept.Sources[s.Name]
		addresses := []string{}
		for _, sink := range s.Sinks {
			addresses = append(addresses, sink.Address)
		}
		slices.Sort(addresses)
		addresses = slices.Compact(addresses)
		shown := v1alpha1.Rotation{
			Source: s.Name, Version: entry.Delivered, Problem: entry.Problem,
			Sinks: addresses[:min(len(addresses), contract.Listed)], SinkCount: int32(len(addresses)),
		}
		passed := rotation.PassedOver(entry)
		shown.PassedOver, shown.Unwatched = passed[:min(len(passed), contract.Listed)], s.Unwatched[:min(len(s.Unwatched), contract.Listed)]
		shown.Doubt = condition.Cut(strings.Join(s.Doubts, "; "), 1000)
		if entry.Delivered > 0 {
			shown.DeliveredAt = &metav1.Time{Time: entry.DeliveredAt}
		}
		if entry.Pending {
			shown.PendingVersion = entry.Version()
		} else if s.Fingerprint != "" {
			p.Delivered = append(p.Delivered, v1alpha1.SourceValue{Source: s.Name, Fingerprint: s.Fingerprint})
		}
		p.Rotations = append(p.Rotations, shown)
	}
	for source, fingerprint := range kept.Accepted {
		p.Delivered = append(p.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: fingerprint})
	}
	slices.SortFunc(p.Delivered, func(a, b v1alpha1.SourceValue) int { return cmp.Compare(a.Source, b.Source) })
	return p
}

// unreachable picks the live instances that the next rotation could not reach.
func unreachable(instances []rotation.Instance) []rotation.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i rotation.Instance) bool { return i.Dormant || i.Sink.Problem == "" })
}

// unreached is the failure of a Run in which some sink lacks its source's value although the apply succeeded.
func unreached(sources []rotation.Source, lacking map[string][]rotation.Instance) error {
	var lines []string
	for _, s := range sources {
		if len(lacking[s.Name]) > 0 {
			lines = append(lines, fmt.Sprintf("the current value of %s has not reached %s", s.Name, describe(lacking[s.Name])))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return failure.Permanent(v1alpha1.ReasonSinkNotRotatable,
		"%s. If a resource is meant to keep its old value, list it in spec.ignoreSinks", strings.Join(lines, "; "))
}

// describe names each sink once, with its place and its trouble.
func describe(instances []rotation.Instance) string {
	var parts []string
	for _, instance := range instances {
		problem := cmp.Or(instance.Sink.Problem, "a new version did not make the engine write it: check what its companion is set from")
		place := instance.Address
		if instance.Sink.Attribute != "" {
			place = sinks.Place(instance.Sink)
		}
		parts = append(parts, place+": "+problem)
	}
	return strings.Join(slices.Compact(parts), "; ")
}

// listing joins the first few addresses for a message.
func listing(addresses []string) string {
	const most = 10
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	if len(addresses) > most {
		addresses = append(addresses[:most], "…")
	}
	return strings.Join(addresses, ", ")
}
