// Package schedule reads cron expressions, and says whether windows let a change through.
package schedule

import (
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// Parse reads a five-field cron expression in an IANA time zone, or in UTC if zone is empty.
func Parse(expression, zone string) (cron.Schedule, error) {
	spec, err := parse(expression, zone)
	if err != nil {
		return nil, err
	}
	return spec, nil
}

func parse(expression, zone string) (*cron.SpecSchedule, error) {
	if strings.Contains(expression, "TZ=") {
		return nil, invalid("schedule %q names a time zone: use timeZone", expression)
	}
	location, err := time.LoadLocation(zone)
	if err != nil || location == time.Local {
		return nil, invalid("timeZone %q is unknown: use an IANA name such as Europe/Berlin", zone)
	}
	const notCron = `schedule %q is not a cron expression such as "0 3 1 * *": %v`
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return nil, invalid(notCron, expression, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, invalid(notCron, expression, "it names no time of day")
	}
	// Next looks five years ahead, and those include every date.
	if spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, invalid("schedule %q never falls due: choose a date that exists", expression)
	}
	spec.Location = location
	return spec, nil
}

func invalid(format string, args ...any) error {
	return failure.Permanent(v1alpha1.ReasonScheduleInvalid, format, args...)
}
