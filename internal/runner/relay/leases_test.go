//go:build integration

package relay_test

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/internal/runner/tofu"
	"github.com/silken-operator/silken/test/probe"
)

const leases = requireProbe + `
ephemeral "probe_lease" "a" {
  name          = "first"
  renew_seconds = 0.2
}
ephemeral "probe_lease" "b" {
  name  = "b"
  input = ephemeral.probe_lease.a.token
}
# This provider speaks version 5 of the protocol, and the probe version 6.
ephemeral "random_password" "c" {
  length = 20
}
resource "probe_secret" "user" {
  name             = "user"
  value_wo         = "${ephemeral.probe_lease.b.token}/|/${ephemeral.random_password.c.result}"
  value_wo_version = 1
}
`

func startLeases(t *testing.T, fast bool) (*workingCopy, *tofu.Session, *strings.Builder) {
	t.Helper()
	t.Parallel()
	w, log := newWorkingCopy(t, tofu.OpenTofu, leases), &strings.Builder{}
	session, _, _ := w.relayed(fast)
	session.Log = log
	return w, session, log
}

func tokens(server *probe.Server, op probe.Op) (found []string) {
	for _, event := range server.Events() {
		if event.Op == op {
			found = append(found, event.Token)
		}
	}
	slices.Sort(found)
	return found
}

func (w *workingCopy) expectAllClosedOnce(log *strings.Builder, byRelay int) {
	w.t.Helper()
	w.Expect(tokens(w.server, probe.Open)).To(gomega.And(gomega.HaveLen(4), gomega.Equal(tokens(w.server, probe.Close))))
	w.Expect(strings.Count(log.String(), "closed an ephemeral probe_lease")).To(gomega.Equal(byRelay), log.String())
}

func TestACleanApplyPassesThroughAndLeavesNothingToClose(t *testing.T) {
	w, session, log := startLeases(t, true)
	_, err := session.Apply(t.Context(), tofu.Scope{}, "", nil)
	w.Expect(err).To(gomega.Succeed())
	token, password, _ := strings.Cut(w.server.Value("user", "value_wo"), "/|/")
	w.Expect(tokens(w.server, probe.Open)).To(gomega.ContainElement(token))
	w.Expect(password).To(gomega.HaveLen(20))
	w.expectAllClosedOnce(log, 0)
	w.Expect(w.opened).To(gomega.ContainElements(token, password))
	w.Expect(w.opened).NotTo(gomega.ContainElement("first"), "a name from the configuration is no secret")
}

func TestLeasesAreClosedWhenTheirUserFailsEvenWithNoFastStart(t *testing.T) {
	w, session, log := startLeases(t, false)
	w.server.Fail(probe.Create, "user", "no room")
	_, err := session.Apply(t.Context(), tofu.Scope{}, "", nil)
	w.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("no room")))
	w.expectAllClosedOnce(log, 2)
}

// interruptApply waits until a lease has been renewed during the apply, and then until the interruption has ended it.
func (w *workingCopy) interruptApply(ctx context.Context, session *tofu.Session, interrupt func()) {
	gate, done := w.server.HoldCancellable(probe.Create, "user"), make(chan error, 1)
	go func() {
		_, err := session.Apply(ctx, tofu.Scope{}, "", nil)
		done <- err
	}()
	w.Eventually(gate.Reached(), time.Minute).Should(gomega.BeClosed())
	renewed := len(tokens(w.server, probe.Renew))
	w.Eventually(func() int { return len(tokens(w.server, probe.Renew)) }, time.Minute).Should(gomega.BeNumerically(">", renewed))
	interrupt()
	w.Eventually(done, time.Minute).Should(gomega.Receive(gomega.HaveOccurred()))
}

func TestARenewedLeaseIsClosedWhenTheEngineIsStopped(t *testing.T) {
	w, session, log := startLeases(t, true)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	w.interruptApply(ctx, session, stop)
	w.expectAllClosedOnce(log, 2)
}

func TestLeasesAreClosedAndProvidersEndWhenTheEngineIsKilled(t *testing.T) {
	w, session, log := startLeases(t, false)
	engine, err := os.Stat(session.Engine.Path)
	w.Expect(err).To(gomega.Succeed())
	w.interruptApply(t.Context(), session, func() {
		for _, id := range w.processes() {
			if program, err := os.Stat("/proc/" + id + "/exe"); err == nil && os.SameFile(program, engine) {
				pid, _ := strconv.Atoi(id)
				w.Expect(syscall.Kill(pid, syscall.SIGKILL)).To(gomega.Succeed())
			}
		}
	})
	w.expectAllClosedOnce(log, 2)
	w.Eventually(w.processes, time.Minute).Should(gomega.BeEmpty())
}
