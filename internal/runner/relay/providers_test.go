//go:build integration

package relay_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/tofu"
	"github.com/silken-operator/silken/test/probe"
)

const (
	oneResource = requireProbe + `resource "probe_secret" "s" { name = "s" }` + "\n"
	itsProcess  = "data \"probe_process\" \"p\" {}\noutput \"p\" { value = data.probe_process.p }\n"
)

// processes lists those that run in the module's directory, by their ids.
func (w *workingCopy) processes() (ids []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == w.base.Dir {
			ids = append(ids, filepath.Base(filepath.Dir(link)))
		}
	}
	return ids
}

type seenProcess struct {
	PID, Dir string
	Env      []string
}

// applyAndSee returns the provider that planned, without the variables that differ at each start.
func (w *workingCopy) applyAndSee(session *tofu.Session) (seen seenProcess) {
	w.t.Helper()
	_, err := session.Apply(w.t.Context(), tofu.Scope{}, "", nil)
	w.Expect(err).To(gomega.Succeed())
	w.Expect(json.Unmarshal(w.state().Outputs["p"].Value, &seen)).To(gomega.Succeed())
	for i, entry := range seen.Env {
		seen.Env[i] = regexp.MustCompile(`(?s)^(PLUGIN_CLIENT_CERT|PLUGIN_PROTOCOL_VERSIONS|TMPDIR|TF_CLI_CONFIG_FILE)=.+`).ReplaceAllString(entry, "$1")
	}
	slices.Sort(seen.Env)
	return seen
}

func TestAProviderThatWasStartedAheadIsUsedOnlyIfItHasTheEnvironmentOfTheCommand(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{tofu.OpenTofu, tofu.Terraform} {
		w := newWorkingCopy(t, engine, oneResource+itsProcess, "TWICE=first", "TWICE=second")
		w.base.Secrets = map[string]secret.Value{"TF_VAR_password": secret.New("one")}
		want := w.applyAndSee(w.direct())
		w.learn()

		session, through, end := w.relayed(true)
		through.StartAhead(2)
		w.Eventually(w.processes, time.Minute).Should(gomega.HaveLen(2))
		ahead := w.processes()
		got := w.applyAndSee(session)
		w.Expect(ahead).To(gomega.ContainElement(got.PID))
		w.Expect(got.Dir).To(gomega.Equal(want.Dir))
		w.Expect(got.Env).To(gomega.And(gomega.Equal(want.Env), gomega.ContainElements("TF_VAR_password=one", "TWICE=second")))

		through.StartAhead(2)
		session.Secrets = map[string]secret.Value{"TF_VAR_password": secret.New("two")}
		w.Expect(w.applyAndSee(session).Env).To(gomega.ContainElement("TF_VAR_password=two"))
		end()
		w.Expect(w.processes()).To(gomega.BeEmpty())
	}
}

func TestOnlyAnEngineWithASmallHeapCollectsRarelyAndNoProviderDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		own              []string
		size             int
		whole            bool
		engine, provider string
	}{
		"a small module with cut schemas": {size: 400 << 10, engine: "GOGC=400"},
		"one that its schemas make large": {size: 512 << 10},
		"one of unknown size":             {},
		"whole schemas":                   {size: 1, whole: true},
		"a setting of the Run's":          {size: 1, own: []string{"GOGC=50"}, engine: "GOGC=50", provider: "GOGC=50"},
		"the same setting of the Run's":   {size: 1, own: []string{"GOGC=400"}, engine: "GOGC=400", provider: "GOGC=400"},
	} {
		w := newWorkingCopy(t, tofu.OpenTofu, requireProbe+itsProcess+`
resource "terraform_data" "engine" {
  provisioner "local-exec" { command = "env > engine.env" }
}`, c.own...)
		if w.size = c.size; !c.whole {
			w.learn()
		}
		session, _, end := w.relayed(true)
		seen := w.applyAndSee(session)
		end()
		engine, err := os.ReadFile(filepath.Join(w.base.Dir, "engine.env"))
		w.Expect(err).To(gomega.Succeed())
		setting := regexp.MustCompile(`(?m)^GOGC=.*`)
		w.Expect(setting.FindString(string(engine))).To(gomega.Equal(c.engine), name)
		w.Expect(setting.FindString(strings.Join(seen.Env, "\n"))).To(gomega.Equal(c.provider), name)
	}
}

func TestAProviderThatCrashesFailsAsItDoesWithoutTheRelay(t *testing.T) {
	t.Parallel()
	// The engine shows the trace only if it reads the providers' logs.
	w := newWorkingCopy(t, tofu.OpenTofu, requireProbe+itsProcess, "TF_LOG_PROVIDER=error")
	w.learn()
	w.write(requireProbe + `data "probe_process" "p" { panic = "out of cheese" }`)
	fail := func(session *tofu.Session) (failed *tofu.Error, trace string) {
		var log strings.Builder
		session.Log = &log
		failed, ok := errors.AsType[*tofu.Error](session.Plan(t.Context(), tofu.Scope{}, "plan"))
		w.Expect(ok).To(gomega.BeTrue())
		return failed, regexp.MustCompile(`terraform-provider-\S+ panic: .*`).FindString(log.String())
	}
	want, wantTrace := fail(w.direct())
	session, _, end := w.relayed(true)
	got, trace := fail(session)
	end()
	w.Expect(got.Killed()).To(gomega.BeTrue())
	w.Expect(got.Diagnostics).To(gomega.Equal(want.Diagnostics))
	w.Expect(trace).To(gomega.And(gomega.Equal(wantTrace), gomega.HaveSuffix("panic: out of cheese")))
	w.Expect(w.processes()).To(gomega.BeEmpty())
}

func TestAProgramThatIsNoProviderIsQuoted(t *testing.T) {
	t.Parallel()
	w := newWorkingCopy(t, tofu.OpenTofu, oneResource)
	broken := filepath.Join(t.TempDir(), "terraform-provider-probe")
	w.Expect(os.WriteFile(broken, []byte("#!/bin/sh\necho missing library\n"), 0o700)).To(gomega.Succeed())
	w.learn()
	for _, checksum := range []string{w.providers["silken.test/silken/probe"].Checksum, "of no kept schema"} {
		w.providers["silken.test/silken/probe"] = tofu.Provider{Program: broken, Checksum: checksum}
		session, _, _ := w.relayed(true)
		failed, _ := errors.AsType[*tofu.Error](session.Plan(t.Context(), tofu.Scope{}, "plan"))
		w.Expect(failed).To(gomega.MatchError(gomega.ContainSubstring("missing library")))
		w.Expect(failed.Killed()).To(gomega.BeFalse())
	}
}

func TestTheCLIsOwnCredentialsOutlastTheRelaysOverrides(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"HCL":  "\uFEFFprovider_installation {\r\n  direct {}\r\n}\r\ncredentials \"example.test\" { token = \"kept\" } # no end of line",
		"JSON": ` {"provider_installation": {"direct": [{}]}, "credentials": {"example.test": {"token": "kept"}}}`,
	} {
		w := newWorkingCopy(t, tofu.OpenTofu, oneResource+itsProcess+`output "config" { value = file(one([for e in data.probe_process.p.env : split("=", e)[1] if startswith(e, "TF_CLI_CONFIG_FILE=")])) }`)
		file := filepath.Join(t.TempDir(), "tofurc")
		w.Expect(os.WriteFile(file, []byte(text), 0o600)).To(gomega.Succeed())
		w.base.Env = append(w.base.Env, "TF_CLI_CONFIG_FILE="+file)
		session, _, end := w.relayed(true)
		var log strings.Builder
		session.Log = &log
		w.applyAndSee(session)
		end()
		w.Expect(w.kept).NotTo(gomega.BeEmpty(), name)
		w.Expect(log.String()).NotTo(gomega.ContainSubstring("CLI configuration"), name)
		w.Expect(string(w.state().Outputs["config"].Value)).To(gomega.MatchRegexp(`credentials.*example.test.*token.*kept`), name)
	}
}

func TestAProviderThatMustBeAskedForItsSchemaIsAsked(t *testing.T) {
	t.Parallel()
	w := newWorkingCopy(t, tofu.OpenTofu, oneResource, "PROBE_OLD_FASHIONED=1")
	w.learn()
	session, through, _ := w.relayed(true)
	through.StartAhead(2)
	_, err := session.Apply(t.Context(), tofu.Scope{}, "", nil)
	w.Expect(err).To(gomega.Succeed())
	w.Expect(w.server.Exists("s")).To(gomega.BeTrue())
}

func TestTheEngineGetsACutSchemaOnlyForTypesThatItHasAccepted(t *testing.T) {
	t.Parallel()
	w := newWorkingCopy(t, tofu.OpenTofu, oneResource)
	served := func() int {
		session, _, end := w.relayed(true)
		defer end()
		schemas, err := session.Schemas(t.Context())
		w.Expect(err).To(gomega.Succeed())
		return len(schemas.Schemas["silken.test/silken/probe"].ResourceSchemas)
	}
	whole := served()
	w.Expect(whole).To(gomega.BeNumerically(">", 10))
	w.learn()
	w.Expect(served()).To(gomega.Equal(1))

	w.write(oneResource + `resource "probe_rol" "r" { name = "r" }`)
	for range 2 {
		session, _, end := w.relayed(true)
		w.Expect(session.Plan(t.Context(), tofu.Scope{}, "plan")).To(gomega.MatchError(gomega.ContainSubstring(`Did you mean "probe_role"?`)))
		end()
	}
	w.write(oneResource)
	w.Expect(served()).To(gomega.Equal(1))

	another := w.providers["silken.test/silken/probe"]
	w.Expect(another.Checksum).To(gomega.MatchRegexp(`^silken.test/silken/probe/1.0.0/\w+ h1:`))
	another.Checksum = strings.Replace(another.Checksum, "1.0.0", "1.0.1", 1)
	w.providers["silken.test/silken/probe"] = another
	w.Expect(served()).To(gomega.Equal(whole))
}

func TestOnlyTheEngineIsAnsweredByTheRelayAndOnlyTheRelayByAProvider(t *testing.T) {
	t.Parallel()
	w := newWorkingCopy(t, tofu.OpenTofu, oneResource)
	session, _, _ := w.relayed(true)
	gate := w.server.HoldCancellable(probe.Create, "s")
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := session.Apply(ctx, tofu.Scope{}, "", nil)
		done <- err
	}()
	w.Eventually(gate.Reached(), time.Minute).Should(gomega.BeClosed())
	for _, pattern := range []string{"*/socket?*", "plugin*"} {
		sockets, _ := filepath.Glob(filepath.Join(session.PlanDir, pattern))
		w.Expect(sockets).NotTo(gomega.BeEmpty())
		for _, socket := range sockets {
			for _, channel := range []credentials.TransportCredentials{insecure.NewCredentials(), credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})} {
				conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(channel))
				w.Expect(err).To(gomega.Succeed())
				err = conn.Invoke(t.Context(), "/tfplugin6.Provider/GetProviderSchema", &emptypb.Empty{}, &emptypb.Empty{})
				w.Expect(status.Code(err)).To(gomega.Equal(codes.Unavailable), socket)
				w.Expect(conn.Close()).To(gomega.Succeed())
			}
		}
	}
	stop()
	w.Eventually(done, time.Minute).Should(gomega.Receive(gomega.HaveOccurred()))
}
