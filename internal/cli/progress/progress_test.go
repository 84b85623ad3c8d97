package progress

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func TestEachLineOfARunIsShownOnceAndNoneOfAnothers(t *testing.T) {
	const pod = "=== Run db-1\nearlier\n=== End of Run db-1\n=== Run db-10\none\r\ntwo\nthree\n=== End of Run db-10\n=== Run db-11\nlater\n"
	for cut := range len(pod) + 1 {
		for _, second := range []string{"pod", "report"} {
			var got []string
			log := Log{Run: "db-10", Emit: func(line string) { got = append(got, line) }}
			broken := errors.New("connection reset")
			if err := log.ReadPod(io.MultiReader(strings.NewReader(pod[:cut]), iotest.ErrReader(broken))); err != nil && !errors.Is(err, broken) {
				t.Fatal(err)
			}
			if second == "report" {
				log.ReadAttachment("one\ntwo\nthree\n")
			} else if err := log.ReadPod(strings.NewReader(pod)); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(got, []string{"one", "two", "three"}) {
				t.Errorf("cut after %d bytes and then read from the %s: %q", cut, second, got)
			}
		}
	}
}

func TestALogBecomesALineForEachChangeToAResource(t *testing.T) {
	for line, want := range map[string]string{
		"aws_instance.a: Creating...":                              "  … aws_instance.a creating\n",
		`aws_instance.a["x: y"]: Modifying... [id=i-1]`:            "  … aws_instance.a[\"x: y\"] modifying\n",
		"aws_instance.a: Destruction complete after 1m5s":          "  ✓ aws_instance.a destroyed after 1m5s\n",
		"aws_instance.a: Modifications complete after 2s [id=i-1]": "  ✓ aws_instance.a modified after 2s\n",
		"aws_instance.a: Creation errored after 0s":                "  ✗ aws_instance.a failed after 0s\n",
		"a[\"\x1b[2J\"]: Creating...":                              "  … a[\"\\x1b[2J\"] creating\n",
		"Plan: 1 to add, 0 to change, 0 to destroy.":               "  Plan: 1 to add, 0 to change, 0 to destroy.\n",
		"Plan: 0 to add, 0 to change, 0 to destroy.":               "",
		"aws_instance.a: Still creating... [10s elapsed]":          "",
		"aws_instance.a: Refreshing state... [id=i-1]":             "",
	} {
		var out strings.Builder
		(&Board{Out: &out}).Feed("db-1", "", line, time.Time{})
		if out.String() != want {
			t.Errorf("%q gives %q, want %q", line, out.String(), want)
		}
	}
}

func TestOnATerminalResourcesUnderWayAreRedrawnBelowThoseThatAreDone(t *testing.T) {
	var out strings.Builder
	board, began := &Board{Out: &out, Live: true}, time.Unix(0, 0)
	for i := range 10 {
		board.Feed("db-1", "", fmt.Sprintf("a.r%d: Creating...", i), began)
	}
	out.Reset()
	board.Feed("db-1", "", "a.r0: Creation complete after 3s", began.Add(3*time.Second))
	got := out.String()
	if !strings.HasPrefix(got, "\r\x1b[9A\x1b[J  ✓ a.r0 created after 3s\n\x1b[?7l  … a.r1 creating 3s\n") || !strings.HasSuffix(got, "  and 1 more\x1b[?7h\n") {
		t.Errorf("the board is redrawn as %q", got)
	}
	out.Reset()
	board.Forget("db-1")
	board.Tick(began)
	if got := out.String(); got != "\r\x1b[9A\x1b[J" {
		t.Errorf("the board is cleared with %q", got)
	}
}
