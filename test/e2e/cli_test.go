//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/plugin"
	"github.com/silken-operator/silken/test/probe"
)

// transcript is output that can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// pluginCall is a running kubectl that has the plugin on its PATH.
type pluginCall struct {
	*scene
	command        *exec.Cmd
	keyboard       io.Writer
	stdout, stderr transcript
}

func (s *scene) startWithPlugin(env []string, program string, args ...string) *pluginCall {
	s.Helper()
	call := &pluginCall{scene: s, command: exec.CommandContext(s.Context(), program, args...)}
	call.command.Env = append(append(os.Environ(), "PATH="+plugin.Dir(s.T)+":"+os.Getenv("PATH"), "TERM=xterm", "NO_COLOR=", "SHELL=/bin/sh"), env...)
	call.command.Stdout, call.command.Stderr = &call.stdout, &call.stderr
	var err error
	call.keyboard, err = call.command.StdinPipe()
	s.must(err)
	s.must(call.command.Start())
	return call
}

func (s *scene) pluginLine(line string) []string {
	args := append(strings.Fields("silken "+line), "--namespace="+s.namespace)
	if strings.Contains(line, "--wait") || strings.Contains(line, "--ref") {
		args = append(args, "--timeout="+patience.String())
	}
	return args
}

// piped starts `kubectl silken` as a script does, and onTerminal as a person does.
func (s *scene) piped(format string, args ...any) *pluginCall {
	s.Helper()
	return s.startWithPlugin(nil, "kubectl", s.pluginLine(fmt.Sprintf(format, args...))...)
}

func (s *scene) onTerminal(line string, env ...string) *pluginCall {
	s.Helper()
	return s.startWithPlugin(env, "script", "--quiet", "--return", "--command", "kubectl "+strings.Join(s.pluginLine(line), " "), os.DevNull)
}

// shows waits until the command, which is still running, has printed something.
func (c *pluginCall) shows(fragment string) {
	c.Helper()
	c.until(func() string {
		if all := c.stdout.String() + c.stderr.String(); !strings.Contains(all, fragment) {
			return fmt.Sprintf("%v has not printed %q:\n%s", c.command.Args, fragment, all)
		}
		return ""
	})
}

// exits checks the exit code and what was printed on either stream, and returns standard output.
func (c *pluginCall) exits(code int, fragments ...string) string {
	c.Helper()
	err := c.command.Wait()
	all := c.stdout.String() + c.stderr.String()
	if c.command.ProcessState.ExitCode() != code {
		c.Fatalf("%v: %v, want exit code %d:\n%s", c.command.Args, err, code, all)
	}
	for _, fragment := range fragments {
		if !strings.Contains(all, fragment) {
			c.Errorf("%v did not print %q:\n%s", c.command.Args, fragment, all)
		}
	}
	if c.command.Args[0] == "kubectl" && strings.ContainsAny(all, "\x1b\a\u009b") {
		c.Errorf("%v wrote an escape sequence to a pipe: %q", c.command.Args, all)
	}
	return c.stdout.String()
}

func (c *pluginCall) answers(code int) (result answer.Answer) {
	c.Helper()
	c.must(json.Unmarshal([]byte(c.exits(code)), &result))
	return result
}

func TestThePluginTakesAChangeFromItsBranchThroughApprovalToARotation(t *testing.T) {
	s := newScene(t)
	repo := gitserver.Start(t, bed.ip)
	commit := func(branch, label string) string {
		stored := fmt.Sprintf("resource \"probe_secret\" \"old\" {\n  name = \"old\"\n  value = \"kept\"\n  label = %q\n}\n", label)
		return repo.Commit(branch, map[string]string{"main.tf": providerFile + oneSink + stored})
	}
	commit("main", "first")
	first := s.newPassword()
	ws, dependant := s.workspace("app", "", passwordVar()), s.workspace("web", "")
	ws.Spec.Source = v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, Ref: "main"}}
	ws.Spec.Approval, ws.Spec.RotationApproval = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto
	dependant.Spec.DependsOn, dependant.Spec.Suspend = []v1alpha1.LocalReference{{Name: "app"}}, true
	s.create(ws, dependant)

	s.piped("status app --wait").exits(4, "AwaitingApproval", "kubectl silken approve app")
	seen := s.get("app").Status.Plan.ID
	s.piped("plan app").exits(0, `+ resource "probe_secret" "db"`, `"first"`, "approve app "+seen)
	s.piped("approve app").exits(2, "no terminal", seen)

	// The plan changes while the person is reading it.
	reading := s.onTerminal("approve app")
	reading.shows("Type yes")
	revision := commit("main", "second")
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Source.Git.Ref = revision })
	s.await("app", "waiting with another plan", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Reason == string(v1alpha1.ReasonAwaitingApproval) && ws.Status.Plan.ID != seen
	})
	_, err := io.WriteString(reading.keyboard, "yes\n")
	s.must(err)
	reading.exits(1, `"first"`, "plan "+seen+" is not the one")
	s.piped("approve app %s", seen).exits(1, "is not the one")
	if approved := s.get("app").Annotations[v1alpha1.ApproveAnnotation]; approved != "" || s.probe.Exists("db") {
		t.Fatalf("plan %q was approved unseen", approved)
	}

	gate := s.probe.Hold(probe.Create, "db")
	approving := s.onTerminal("approve app --wait")
	approving.shows("Type yes")
	_, err = io.WriteString(approving.keyboard, "yes\n")
	s.must(err)
	approving.shows("probe_secret.db creating")
	gate.Release()
	approving.exits(0, `"second"`, "\x1b[32m✓\x1b[0m probe_secret.db created")
	s.holds("old", "label", "second")
	s.holds("db", "value_wo", first)

	s.create(&v1alpha1.SecretRotation{ObjectMeta: s.meta("monthly"), Spec: v1alpha1.SecretRotationSpec{
		SecretKeyRef: passwordVar().SecretKeyRef, Generate: &v1alpha1.Generate{}, Interval: &metav1.Duration{Duration: 720 * time.Hour},
	}})
	s.piped("suspend rotation/monthly --wait").exits(0, "secretrotation.silken.dev/monthly suspended")
	s.piped("rotate monthly").exits(1, "is suspended")
	s.piped("resume rotation/monthly --wait").exits(0, "Version 1")
	s.piped("rotate monthly --wait").exits(0, "probe_secret.db modified", "Version 2")
	if rotated := watchFor(s.secretData("db")["password"]); rotated == first || s.probe.Value("db", "value_wo") != rotated {
		t.Error("rotate --wait returned before a new value was delivered and published")
	}

	proposal := commit("proposal", "```\n</details> @everyone")
	comment := s.piped("plan app --ref proposal").exits(0, proposal[:12], "0 to add, 1 to change", "````diff\n", "@everyone")
	if !strings.HasPrefix(comment, "### Plan for") || !strings.HasSuffix(comment, "\n````\n\n</details>\n") {
		t.Errorf("standard output is not just the comment:\n%s", comment)
	}
	s.holds("old", "label", "second")
	s.ready("app")
	s.piped("plan app --ref nowhere").exits(3, "**The plan failed.**", "RefNotFound")
	s.ready("app")

	var status view.Status
	s.must(yaml.Unmarshal([]byte(s.piped("status workspace.silken.dev/app -o yaml").exits(0)), &status))
	if status.Revision != revision || len(status.Secrets) != 1 || status.Secrets[0].Version != 2 || status.Secrets[0].RotatedBy[0].Name != "monthly" {
		t.Errorf("the status is %+v", status)
	}
	s.piped("status -A").exits(0, s.namespace, "Suspended")
	s.piped("tree app").exits(0, "Secret db/password  rotated by monthly", "var.password  version 2", "└── probe_secret.db", "needed by Workspace web")
	s.piped("history app").exits(0, "plan --ref proposal", "Rotation")
	s.piped("audit --exit-code").exits(3, "probe_secret.old.value", "value_wo")
	s.onTerminal("status app").exits(0, "\x1b[32mReady")
	if plain := s.onTerminal("status app", "NO_COLOR=1").exits(0, "Ready"); strings.Contains(plain, "\x1b") {
		t.Errorf("NO_COLOR left colour: %q", plain)
	}

	links := t.TempDir()
	s.must(os.Symlink(filepath.Join(plugin.Dir(t), "kubectl-silken"), filepath.Join(links, "kubectl_complete-silken")))
	path := []string{"PATH=" + strings.Join([]string{links, plugin.Dir(t), os.Getenv("PATH")}, ":")}
	if got := s.startWithPlugin(path, "kubectl", "__complete", "silken", "logs", "-n", s.namespace, "a").exits(0); got != "app\n:4\n" {
		t.Errorf("kubectl completes a Workspace's name as %q", got)
	}
}

func TestThePluginRunsCancelsAndRecoversAWorkspace(t *testing.T) {
	s := newScene(t)
	const module = `
resource "probe_secret" "a" { name = "a" }
resource "probe_secret" "b" {
  name  = "b"
  label = probe_secret.a.name
}`
	ws := s.workspace("app", module)
	ws.Spec.Suspend = true
	s.create(ws)
	s.piped("run app").exits(1, "is suspended")
	s.piped("status nothing").exits(1, "not found in namespace "+s.namespace)

	gate := s.probe.Hold(probe.Create, "a")
	resuming := s.piped("resume app --wait")
	resuming.shows("probe_secret.a creating")
	following := s.piped("logs app -f")
	following.shows("probe_secret.a: Creating...")
	s.piped("cancel app app-7").exits(1, "is not app-7")
	s.piped("cancel app").exits(0, "cancelling Run app-1")
	cancelling := s.piped("cancel app --wait")
	cancelling.shows("cancelling Run app-1")
	following.shows("Interrupt received")
	gate.Release()
	cancelling.exits(0, "has stopped")
	resuming.exits(3, "Cancelled")
	if followed, kept := following.exits(0, "Creation complete", "was cancelled"), s.piped("logs app 1").exits(0); followed != kept {
		t.Errorf("the log that was followed is:\n%s\nand the one that was kept:\n%s", followed, kept)
	}
	if s.probe.Exists("b") {
		t.Error("the cancelled Run went on to the next resource")
	}

	mend := s.probe.Fail(probe.Create, "b", "\x1b]0;title\a\x1b[2Jrefused")
	s.piped("run app --target probe_secret.b --wait").exits(3, "✗ probe_secret.b failed", `\x1b[2Jrefused`)
	mend()
	s.piped("logs app 2").exits(0, `\x1b[2Jrefused`)

	_, err := bed.s3.PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: new(defaultBucket), Key: new(s.stateKey("app") + ".tflock"),
		Body: strings.NewReader(`{"ID": "0b1c-77", "Operation": "OperationTypeApply", "Who": "jo@laptop", "Created": "2020-01-01T00:00:00Z"}`),
	})
	s.must(err)
	if result := s.piped("run app --wait -o json").answers(3); result.Reason != v1alpha1.ReasonStateLocked {
		t.Errorf("the answer is %+v", result)
	}
	s.piped("unlock app").exits(2, "jo@laptop", "0b1c-77")
	s.piped("unlock app 0b1c-77 --wait").exits(0, "probe_secret.b created")
	s.piped("run app --replace probe_secret.b --wait").exits(0, "probe_secret.b destroyed", "probe_secret.b created")
	s.piped("suspend app --wait").exits(0, "workspace.silken.dev/app suspended")

	heir := s.workspace("heir", module)
	heir.Spec.State = &v1alpha1.State{S3: &v1alpha1.S3State{Key: s.stateKey("app")}}
	s.create(heir)
	s.piped("status heir --wait").exits(3, "StateNotOwned")
	s.piped("acknowledge heir %s --wait", answer.Risk(s.get("heir"))).exits(0, "risk takeover-")
	s.ready("heir")
}
