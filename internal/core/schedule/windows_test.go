package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/schedule"
)

type windows = []v1alpha1.Window

func allow(expression string, length time.Duration, zone string) v1alpha1.Window {
	return v1alpha1.Window{Kind: v1alpha1.WindowAllow, Schedule: expression, Duration: metav1.Duration{Duration: length}, TimeZone: zone}
}

func deny(expression string, length time.Duration, zone string) v1alpha1.Window {
	window := allow(expression, length, zone)
	window.Kind = v1alpha1.WindowDeny
	return window
}

func date(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestWindowsSayWhenTheyNextOpen(t *testing.T) {
	const never, berlin = "0001-01-01T00:00:00Z", "Europe/Berlin"
	office := allow("0 9 * * mon-fri", 8*time.Hour, berlin)
	for name, c := range map[string]struct {
		windows    windows
		now, until string
	}{
		"none":                     {nil, "2030-01-04T12:00:00Z", "2030-01-04T12:00:00Z"},
		"the start is inside":      {windows{office}, "2030-01-04T08:00:00Z", "2030-01-04T08:00:00Z"},
		"just before the end":      {windows{office}, "2030-01-04T15:59:59.9Z", "2030-01-04T15:59:59.9Z"},
		"the end is outside":       {windows{office}, "2030-01-04T16:00:00Z", "2030-01-07T08:00:00Z"},
		"deny wins":                {windows{office, deny("0 0 24 12 *", 9*24*time.Hour, "")}, "2030-12-27T12:00:00Z", "2031-01-02T08:00:00Z"},
		"UTC by default":           {windows{deny("@daily", 90*time.Second, "")}, "2030-01-04T09:00:10+09:00", "2030-01-04T00:01:30Z"},
		"clocks go forward":        {windows{office}, "2030-03-30T12:00:00Z", "2030-04-01T07:00:00Z"},
		"a start that is skipped":  {windows{allow("30 2 * * *", time.Hour, berlin)}, "2030-03-30T12:00:00Z", "2030-04-01T00:30:00Z"},
		"a start that comes twice": {windows{deny("30 2 * * *", time.Hour, berlin)}, "2030-10-27T00:45:00Z", "2030-10-27T02:30:00Z"},
		"a month of minutes":       {windows{deny("* * * 12 *", time.Minute, "")}, "2030-12-01T00:00:00Z", "2031-01-01T00:00:00Z"},
		"once a year":              {windows{allow("@yearly", time.Hour, "")}, "2032-01-01T01:00:00Z", "2033-01-01T00:00:00Z"},
		"past the horizon":         {windows{allow("0 0 29 2 *", time.Hour, "")}, "2029-01-01T00:00:00Z", never},
		"every minute":             {windows{deny("* * * * *", time.Minute, "")}, "2030-01-01T00:00:00Z", never},
		"taking turns":             {windows{deny("*/2 * * * *", time.Minute, ""), deny("1-59/2 * * * *", time.Minute, "")}, "2030-01-01T00:00:00Z", never},
		"for centuries":            {windows{deny("@daily", 1<<63-1, berlin)}, "2030-01-01T00:00:00Z", never},
	} {
		closed, until, err := schedule.Closed(c.windows, false, date(t, c.now))
		if err != nil || closed != (c.until != c.now) || !until.Equal(date(t, c.until)) {
			t.Errorf("%s: got %t until %s (%v), want %s", name, closed, until, err, c.until)
		}
	}
}

func TestOnlyWindowsThatSaySoHoldARotation(t *testing.T) {
	now, holding := date(t, "2030-01-01T00:30:00Z"), deny("@daily", time.Hour, "")
	holding.HoldRotations = true
	others := windows{deny("@daily", 2*time.Hour, ""), allow("0 5 * * *", time.Hour, ""), deny("mistyped", time.Hour, "")}
	if closed, _, err := schedule.Closed(others, true, now); closed || err != nil {
		t.Errorf("got %t, %v", closed, err)
	}
	if closed, until, err := schedule.Closed(append(others, holding), true, now); !closed || !until.Equal(now.Add(30*time.Minute)) || err != nil {
		t.Errorf("got %t until %s, %v", closed, until, err)
	}
}

func TestABadWindowIsNamedAndClosed(t *testing.T) {
	for _, c := range []struct{ expression, zone, want string }{
		{"0 3 1 *", "", "not a cron expression"},
		{"@every 1h", "", "not a cron expression"},
		{"0 0 31 4 *", "", "never falls due"},
		{"TZ=UTC", "", "use timeZone"},
		{"@daily", "Europe/Atlantis", "is unknown"},
		{"@daily", "Local", "is unknown"},
	} {
		closed, _, err := schedule.Closed(windows{allow("* * * * *", time.Hour, ""), deny(c.expression, time.Hour, c.zone)}, false, time.Unix(0, 0))
		if err == nil || !closed {
			t.Fatalf("%+v: got %t, %v", c, closed, err)
		}
		got, _ := failure.As(err)
		if got.Reason != v1alpha1.ReasonScheduleInvalid || !got.Permanent || !strings.HasPrefix(got.Message, "windows[1]: ") || !strings.Contains(got.Message, c.want) {
			t.Errorf("%+v: got %+v", c, *got)
		}
	}
}

// field is a cron field as a list of values. An empty one is *.
type field []int

func randomField(random *rand.Rand, low, count int) (f field) {
	for range random.IntN(2) * (1 + random.IntN(count/2)) {
		f = append(f, low+random.IntN(count))
	}
	return f
}

func (f field) matches(value int) bool { return f == nil || slices.Contains(f, value) }

func (f field) String() string {
	if f == nil {
		return "*"
	}
	values := make([]string, len(f))
	for i, value := range f {
		values[i] = strconv.Itoa(value)
	}
	return strings.Join(values, ",")
}

func TestWindowsAgreeWithReadingTheClockEveryMinute(t *testing.T) {
	const longest, ahead = 300, 2 * 24 * 60
	// Each zone, with a moment when its clocks change. Lord Howe's move by half an hour, Chatham's at 02:45, Havana's at midnight.
	changes := [][2]string{
		{"Europe/Berlin", "2030-03-31T01:00:00Z"}, {"Europe/Berlin", "2030-10-27T01:00:00Z"},
		{"Australia/Lord_Howe", "2030-04-06T15:00:00Z"}, {"Australia/Lord_Howe", "2030-10-05T15:30:00Z"},
		{"Pacific/Chatham", "2030-04-06T14:00:00Z"}, {"America/Havana", "2030-03-10T05:00:00Z"}, {"Asia/Kathmandu", "2030-12-31T18:15:00Z"},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 250 {
		change := changes[random.IntN(len(changes))]
		base := date(t, change[1]).Add(time.Duration(60-random.IntN(300)) * time.Minute)
		var all windows
		covered := map[v1alpha1.WindowKind][]bool{}
		for range 1 + random.IntN(3) {
			minutes, hours, days, weekdays := randomField(random, 0, 60), randomField(random, 0, 24), randomField(random, 1, 31), randomField(random, 0, 7)
			length, kind := 1+random.IntN(1+random.IntN(longest)), []func(string, time.Duration, string) v1alpha1.Window{allow, deny}[random.IntN(2)]
			window := kind(fmt.Sprintf("%s %s %s * %s", minutes, hours, days, weekdays), time.Duration(length)*time.Minute, []string{change[0], change[0], "UTC"}[random.IntN(3)])
			all = append(all, window)
			zone, err := time.LoadLocation(window.TimeZone)
			if err != nil {
				t.Fatal(err)
			}
			if covered[window.Kind] == nil {
				covered[window.Kind] = make([]bool, ahead)
			}
			for i, left := -longest, 0; i < ahead; i, left = i+1, left-1 {
				clock := base.Add(time.Duration(i) * time.Minute).In(zone)
				day, weekday := days.matches(clock.Day()), weekdays.matches(int(clock.Weekday()))
				if minutes.matches(clock.Minute()) && hours.matches(clock.Hour()) && (day && weekday || days != nil && weekdays != nil && (day || weekday)) {
					left = length
				}
				if i >= 0 && left > 0 {
					covered[window.Kind][i] = true
				}
			}
		}
		allowed, denied, first := covered[v1alpha1.WindowAllow], covered[v1alpha1.WindowDeny], 0
		for first < ahead && (allowed != nil && !allowed[first] || denied != nil && denied[first]) {
			first++
		}

		now, want := base.Add(time.Duration(random.IntN(2)*random.IntN(60))*time.Second), base.Add(time.Duration(first)*time.Minute)
		if first == 0 {
			want = now
		}
		closed, until, err := schedule.Closed(all, false, now)
		beyond := first == ahead && (until.IsZero() || until.After(want))
		if err != nil || closed != (first > 0) || !until.Equal(want) && !beyond {
			t.Fatalf("%+v at %s: got %t until %s (%v), want %s", all, now, closed, until, err, want)
		}
	}
}

func BenchmarkAWindowThatStartsEveryMinuteAndNeverOpens(b *testing.B) {
	for b.Loop() {
		if closed, until, err := schedule.Closed(windows{deny("* * * * *", time.Minute, "Europe/Berlin")}, false, time.Unix(2e9, 0)); !closed || !until.IsZero() || err != nil {
			b.Fatal(closed, until, err)
		}
	}
}
