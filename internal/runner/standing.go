package runner

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/rotation"
)

// listed bounds the addresses in one list in status.
const listed = 50

// publishStanding copies the record's view of each source into the Run's status.
func (d *delivery) publishStanding() {
	status := &d.run.Status
	status.Rotations, status.Delivered = nil, nil
	for _, s := range d.sources {
		entry := d.ledger.Sources[s.Name]
		var sinks []string
		for _, sink := range s.Sinks {
			sinks = append(sinks, sink.Address)
		}
		sinks = slices.Compact(slices.Sorted(slices.Values(sinks)))
		standing := v1alpha1.Rotation{
			Source: s.Name, Version: entry.Delivered, Sinks: sinks[:min(len(sinks), listed)], SinkCount: int32(len(sinks)),
			Problem: entry.Problem,
		}
		if entry.Delivered > 0 {
			standing.DeliveredAt = &metav1.Time{Time: entry.DeliveredAt}
		}
		if entry.Pending {
			standing.PendingVersion = entry.Version()
		} else if s.Fingerprint != "" {
			status.Delivered = append(status.Delivered, v1alpha1.SourceValue{Source: s.Name, Fingerprint: s.Fingerprint})
		}
		status.Rotations = append(status.Rotations, standing)
	}
	for source, fingerprint := range d.ledger.Accepted {
		status.Delivered = append(status.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: fingerprint})
	}
	slices.SortFunc(status.Delivered, func(a, b v1alpha1.SourceValue) int { return cmp.Compare(a.Source, b.Source) })
}

// unreachable picks the live instances that the next rotation could not reach.
func unreachable(instances []rotation.Instance) []rotation.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i rotation.Instance) bool { return i.Dormant || i.Sink.Problem == "" })
}

// unreached fails the Run if any sink lacks its source's value although the apply succeeded.
func (d *delivery) unreached(context.Context) error {
	var lines []string
	for _, s := range d.sources {
		if len(s.lacking) > 0 {
			lines = append(lines, fmt.Sprintf("the current value of %s has not reached %s", s.Name, describe(s.lacking)))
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
		sink := instance.Sink
		problem := cmp.Or(sink.Problem, "a new version did not make the engine write it: check what its companion is set from")
		parts = append(parts, place(sink)+": "+problem)
	}
	return strings.Join(slices.Compact(parts), "; ")
}

func place(sink module.Sink) string {
	return fmt.Sprintf("%s.%s (%s)", sink.Address, sink.Attribute, sink.Position)
}

var instanceKey = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]`)

// redactKeys redacts the only parts of an address that can come from a value.
func (j *job) redactKeys(address string) string {
	return instanceKey.ReplaceAllStringFunc(address, j.redactor.String)
}
