//go:build integration

package lease_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/internal/runner/lease"
	"github.com/silken-operator/silken/internal/runner/tofu"
	"github.com/silken-operator/silken/test/probe"
)

func TestMain(m *testing.M) {
	if lease.IsRelay(os.Args[0]) {
		if lease.Serve(context.Background(), os.Args[0]) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

const module = `
terraform {
  required_providers {
    probe = { source = "silken.test/silken/probe" }
  }
}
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

func start(t *testing.T) (*probe.Server, *tofu.Session, *lease.Relays) {
	t.Helper()
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, dir := probe.Start(t, "127.0.0.1"), t.TempDir()
	must(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600))
	engine, err := tofu.Find(t.Context(), nil, "")
	must(err)
	session := &tofu.Session{Engine: engine, Dir: dir, Env: append(os.Environ(), "PROBE_ENDPOINT="+server.URL), Grace: time.Minute, Log: io.Discard}
	must(session.Init(t.Context(), t.TempDir()))
	self, err := os.Executable()
	must(err)
	relays, err := lease.Install(filepath.Join(dir, ".terraform"), filepath.Join(t.TempDir(), "relays"), self)
	must(err)
	session.Env = append(session.Env, relays.Env...)
	return server, session, relays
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

func expectAllClosedOnce(t *testing.T, server *probe.Server, relays *lease.Relays, byRelay int) {
	t.Helper()
	if opened, closed := tokens(server, probe.Open), tokens(server, probe.Close); len(opened) != 4 || !slices.Equal(opened, closed) {
		t.Errorf("opened %v and closed %v", opened, closed)
	}
	report, err := relays.Report()
	if got := strings.Count(report, "closed an ephemeral probe_lease"); got != byRelay || err != nil {
		t.Errorf("the relays closed %d leases, want %d: %s %v", got, byRelay, report, err)
	}
}

func TestACleanApplyPassesThroughAndLeavesNothingToClose(t *testing.T) {
	server, session, relays := start(t)
	if _, err := session.Apply(t.Context(), tofu.Scope{}, "", nil); err != nil {
		t.Fatal(err)
	}
	if token, password, _ := strings.Cut(server.Value("user", "value_wo"), "/|/"); !slices.Contains(tokens(server, probe.Open), token) || len(password) != 20 {
		t.Errorf("the sink got %q and %q", token, password)
	}
	expectAllClosedOnce(t, server, relays, 0)

	var known []string
	for _, value := range relays.Opened() {
		known = append(known, value.Reveal())
	}
	for part := range strings.SplitSeq(server.Value("user", "value_wo"), "/|/") {
		if !slices.Contains(known, part) {
			t.Errorf("%q is not among the opened values %q", part, known)
		}
	}
	if again := relays.Opened(); slices.Contains(known, "first") || len(again) > 0 {
		t.Errorf("got %q, with a name from the configuration, or %d values twice", known, len(again))
	}
}

func TestLeasesAreClosedWhenTheirUserFails(t *testing.T) {
	server, session, relays := start(t)
	server.Fail(probe.Create, "user", "no room")
	if _, err := session.Apply(t.Context(), tofu.Scope{}, "", nil); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Fatalf("got %v", err)
	}
	expectAllClosedOnce(t, server, relays, 2)
}

func TestARenewedLeaseIsClosedWhenTheEngineIsStopped(t *testing.T) {
	server, session, relays := start(t)
	gate := server.HoldCancellable(probe.Create, "user")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error, 1)
	go func() {
		_, err := session.Apply(ctx, tofu.Scope{}, "", nil)
		done <- err
	}()
	g := gomega.NewWithT(t)
	g.Eventually(gate.Reached(), time.Minute).Should(gomega.BeClosed())
	renewed := len(tokens(server, probe.Renew))
	g.Eventually(func() int { return len(tokens(server, probe.Renew)) }, time.Minute).Should(gomega.BeNumerically(">", renewed))
	stop()
	g.Eventually(done, time.Minute).Should(gomega.Receive(gomega.HaveOccurred()))
	expectAllClosedOnce(t, server, relays, 2)
}
