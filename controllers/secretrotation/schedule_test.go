package secretrotation

import (
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

func TestTheNextTimeIsTheFirstAfterTheLastRotation(t *testing.T) {
	for _, c := range []struct{ schedule, zone, last, want string }{
		{"0 3 1 * *", "", "2030-01-01T03:00:00Z", "2030-02-01T03:00:00Z"},
		{"0 3 * * *", "", "2030-01-01T12:00:00+09:00", "2030-01-02T03:00:00Z"},
		{"@monthly", "Asia/Kolkata", "2030-01-15T00:00:00Z", "2030-01-31T18:30:00Z"},
		{"0 0 29 2 *", "UTC", "2029-01-01T00:00:00Z", "2032-02-29T00:00:00Z"},
		// Clocks go forward in this night, and 02:30 does not occur.
		{"0 12 * * *", "Europe/Berlin", "2030-03-30T11:00:00Z", "2030-03-31T10:00:00Z"},
		{"30 2 * * *", "Europe/Berlin", "2030-03-30T11:00:00Z", "2030-04-01T00:30:00Z"},
	} {
		got, err := nextRotation(v1alpha1.SecretRotationSpec{Schedule: c.schedule, TimeZone: c.zone}, date(c.last))
		if err != nil || !got.Equal(date(c.want)) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestABadScheduleIsNamed(t *testing.T) {
	for _, c := range []struct{ schedule, zone, want string }{
		{"0 3 1 *", "", "not a cron expression"},
		{"0 0 3 1 * *", "", "not a cron expression"},
		{"61 * * * *", "", "not a cron expression"},
		{" ", "", "not a cron expression"},
		{"0 0 31 4 *", "", "never falls due"},
		{"TZ=UTC", "", "use timeZone"},
		{"CRON_TZ=UTC 0 3 * * *", "", "use timeZone"},
		{"@every -1h", "", "use interval"},
		{"@daily", "Europe/Atlantis", "is unknown"},
		{"@daily", "Local", "is unknown"},
	} {
		_, err := nextRotation(v1alpha1.SecretRotationSpec{Schedule: c.schedule, TimeZone: c.zone}, date("2030-01-01T00:00:00Z"))
		if err == nil {
			t.Fatalf("%+v was accepted", c)
		}
		if got, _ := failure.As(err); got.Reason != v1alpha1.ReasonScheduleInvalid || !got.Permanent || !strings.Contains(got.Message, c.want) {
			t.Errorf("%+v: got %+v", c, *got)
		}
	}
}
