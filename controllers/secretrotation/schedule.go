package secretrotation

import (
	"strings"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/schedule"
)

// nextRotation is the first time after last that the spec asks for a rotation, or zero if it asks for none.
// Counting from the last rotation is what makes missed times collapse into one.
func nextRotation(spec v1alpha1.SecretRotationSpec, last time.Time) (time.Time, error) {
	switch {
	case spec.Interval != nil:
		return last.Add(spec.Interval.Duration), nil
	case spec.Schedule == "":
		return time.Time{}, nil
	case strings.HasPrefix(spec.Schedule, "@every"):
		return time.Time{}, failure.Permanent(v1alpha1.ReasonScheduleInvalid, "schedule %q is an interval: use interval", spec.Schedule)
	}
	times, err := schedule.Parse(spec.Schedule, spec.TimeZone)
	if err != nil {
		return time.Time{}, err
	}
	return times.Next(last), nil
}
