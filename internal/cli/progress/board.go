// Package progress turns the logs of Runs into a line for each resource, as it happens.
package progress

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/silken-operator/silken/internal/core/text"
)

// busyLines keeps the part that is redrawn shorter than any terminal.
const busyLines = 8

var (
	begun    = regexp.MustCompile(`^(\S.*?): (Creating|Modifying|Destroying)\.\.\.`)
	ended    = regexp.MustCompile(`^(\S.*?): (Creation|Modifications|Destruction) (complete|errored) after (\w+)`)
	summary  = regexp.MustCompile(`^Plan: .*[1-9]`)
	finished = map[string]string{"Creation": "created", "Modifications": "modified", "Destruction": "destroyed"}
)

// Board shows progress. Its methods may be called from several goroutines.
type Board struct {
	Out   io.Writer
	Style text.Style
	// Live keeps the resources under way at the bottom of a terminal. Otherwise each gets a line when it begins.
	Live bool

	mu    sync.Mutex
	busy  []step
	drawn int
}

type step struct {
	run, label, verb string
	since            time.Time
}

// Say adds a line that is already safe to show.
func (b *Board) Say(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draw(line+"\n", time.Now())
}

// Feed takes a line of a Run's log. The prefix tells apart Runs that are shown together.
func (b *Board) Feed(run, prefix, line string, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	line = text.Line(line)
	if m := begun.FindStringSubmatch(line); m != nil {
		next := step{run: run, label: prefix + m[1], verb: strings.ToLower(m[2]), since: now}
		if b.Live {
			b.busy = append(b.busy, next)
			b.draw("", now)
		} else {
			b.draw(fmt.Sprintf("  … %s %s\n", next.label, next.verb), now)
		}
	} else if m := ended.FindStringSubmatch(line); m != nil {
		b.busy = slices.DeleteFunc(b.busy, func(s step) bool { return s.run == run && s.label == prefix+m[1] })
		mark, verb := b.Style.Good("✓"), finished[m[2]]
		if m[3] == "errored" {
			mark, verb = b.Style.Bad("✗"), "failed"
		}
		b.draw(fmt.Sprintf("  %s %s %s %s\n", mark, prefix+m[1], verb, b.Style.Faint("after "+m[4])), now)
	} else if summary.MatchString(line) {
		b.draw("  "+prefix+line+"\n", now)
	}
}

// Tick brings the times up to date.
func (b *Board) Tick(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draw("", now)
}

// Forget clears what a Run had under way.
func (b *Board) Forget(run string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.busy = slices.DeleteFunc(b.busy, func(s step) bool { return s.run == run })
	b.draw("", time.Now())
}

// draw puts lasting text where the resources under way were, and those after it.
func (b *Board) draw(lasting string, now time.Time) {
	var out strings.Builder
	if b.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", b.drawn)
	}
	out.WriteString(lasting)
	var lines []string
	for _, s := range b.busy[:min(len(b.busy), busyLines)] {
		lines = append(lines, fmt.Sprintf("  %s %s %s %s", b.Style.Warn("…"), s.label, s.verb, b.Style.Faint(now.Sub(s.since).Truncate(time.Second).String())))
	}
	if more := len(b.busy) - busyLines; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if b.drawn = len(lines); b.drawn > 0 {
		// Wrapping is off meanwhile, so that a long address takes one line and the count above holds.
		out.WriteString("\x1b[?7l" + strings.Join(lines, "\n") + "\x1b[?7h\n")
	}
	_, _ = io.WriteString(b.Out, out.String())
}
