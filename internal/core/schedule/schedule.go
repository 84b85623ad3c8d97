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
func Parse(expression, zone string) (*cron.SpecSchedule, error) {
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

const (
	// horizon is how far ahead an opening is looked for: far enough to find a yearly one.
	horizon = 370 * 24 * time.Hour
	// forever is a length that every schedule recurs within, so that a longer window covers no more.
	forever = 12 * horizon
	// quarter is a stretch in which a clock shows one hour of one day, since offsets from UTC
	// and the moments when they change are all multiples of it.
	quarter = 15 * time.Minute
	// wildcard is the bit that the parser sets in a field written as * or ?.
	wildcard = 63
)

// Closed reports whether the windows hold a change back at now: in any Deny window or, if there are Allow windows,
// outside all of them. For a rotation, only those with HoldRotations count. A window includes its start and not its end.
// until is the first moment from now on that is open, or zero if there is none in about a year.
func Closed(windows []v1alpha1.Window, rotation bool, now time.Time) (closed bool, until time.Time, err error) {
	limit := now.Add(horizon)
	var allow, deny []*cursor
	for i, window := range windows {
		if rotation && !window.HoldRotations {
			continue
		}
		spec, err := Parse(window.Schedule, window.TimeZone)
		if err != nil {
			return true, time.Time{}, invalid("windows[%d]: %v", i, err)
		}
		c := &cursor{spec: spec, length: min(window.Duration.Duration, forever), limit: limit}
		if window.Kind == v1alpha1.WindowAllow {
			allow = append(allow, c)
		} else {
			deny = append(deny, c)
		}
	}
	for at := now; at.Before(limit); {
		next := earliest(allow, at, limit)
		for _, c := range deny {
			if start, end := c.seek(next); !start.After(next) {
				next = end
			}
		}
		if next.Equal(at) {
			return at.After(now), at.In(now.Location()), nil
		}
		at = next
	}
	return true, time.Time{}, nil
}

// earliest is the first moment from at on that the Allow windows permit, or limit.
func earliest(allow []*cursor, at, limit time.Time) time.Time {
	if len(allow) == 0 {
		return at
	}
	first := limit
	for _, c := range allow {
		start, _ := c.seek(at)
		if !start.After(at) {
			return at
		}
		if start.Before(first) {
			first = start
		}
	}
	return first
}

// cursor walks through a window's occurrences. It only moves forwards, which bounds the work by the horizon.
// It reads the schedule's fields itself, because asking the library for each of a year's minutes takes seconds.
type cursor struct {
	spec       *cron.SpecSchedule
	length     time.Duration
	limit      time.Time
	start, end time.Time
}

// seek returns the first occurrence that ends after at, joined with some that it runs into.
// If none begins before the limit, it returns an empty one at the limit.
func (c *cursor) seek(at time.Time) (start, end time.Time) {
	if c.end.After(at) {
		return c.start, c.end
	}
	c.start, c.end = c.limit, c.limit
	for from := at.Add(-c.length).Truncate(time.Minute).Add(time.Minute); from.Before(c.limit); {
		to := from.Truncate(quarter).Add(quarter)
		if c.take(from, to) {
			break
		}
		from = to
	}
	return c.start, c.end
}

// take moves to the first occurrence that begins in part of one quarter, and reports whether there is one.
func (c *cursor) take(from, to time.Time) (found bool) {
	local := from.In(c.spec.Location)
	hour, minute, _ := local.Clock()
	if !has(c.spec.Hour, hour) || !c.onDay(local) {
		return false
	}
	for at := from; at.Before(to); at, minute = at.Add(time.Minute), minute+1 {
		if found && at.After(c.end) {
			break
		}
		if has(c.spec.Minute, minute) {
			if !found {
				c.start = at
			}
			c.end, found = at.Add(c.length), true
		}
	}
	return found
}

// onDay follows cron: if both the day of the month and the day of the week are restricted, either may match.
func (c *cursor) onDay(local time.Time) bool {
	_, month, day := local.Date()
	ofMonth, ofWeek := has(c.spec.Dom, day), has(c.spec.Dow, int(local.Weekday()))
	if has(c.spec.Dom|c.spec.Dow, wildcard) {
		return has(c.spec.Month, int(month)) && ofMonth && ofWeek
	}
	return has(c.spec.Month, int(month)) && (ofMonth || ofWeek)
}

func has(field uint64, value int) bool { return field&(1<<value) != 0 }
