//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestASinkMovesFromCountToEnabledWithNoWriteAndIsSwitchedOffAndOn(t *testing.T) {
	s := newScene(t)
	with := func(argument string) string { return strings.Replace(oneSink, `"db" {`, "\"db\" {\n  "+argument, 1) }
	change := func(argument string) {
		t.Helper()
		s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Source.Inline["main.tf"] = with(argument) })
		s.ready("app")
	}
	s.newPassword()
	s.create(s.workspace("app", with("count = 1"), passwordVar()))
	s.delivered("app", "var.password", 1)
	// The move must keep a companion that Silken has bumped.
	s.newPassword()
	s.delivered("app", "var.password", 2)

	change("lifecycle { enabled = true }")
	if writes := s.probe.Writes("db"); len(writes) != 2 {
		t.Errorf("after the move there are %d writes, want the 2 from before", len(writes))
	}
	change("lifecycle { enabled = false }")
	if s.probe.Exists("db") {
		t.Error("the disabled resource still exists")
	}

	before, latest := s.get("app"), s.newPassword()
	s.afterRun(before)
	change("lifecycle { enabled = true }")
	s.holds("db", "value_wo", latest)
	if writes := s.probe.Writes("db"); len(writes) != 3 {
		t.Errorf("after enabling there are %d writes, want 3", len(writes))
	}
}
