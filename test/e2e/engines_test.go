//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/releases"
)

// mirrorWith serves one of the bed's engines as the release that it is.
func (s *scene) mirrorWith(engine, version string) *v1alpha1.EngineMirror {
	s.Helper()
	path, err := exec.LookPath(engine)
	s.must(err)
	program, err := os.ReadFile(path)
	s.must(err)
	mirror := releases.Start(s.T, bed.ip)
	mirror.Add(engine, version, program)
	return mirror.Spec()
}

func (s *scene) stateWasWrittenBy(workspace, version string) {
	s.Helper()
	state := s.object(defaultBucket, s.stateKey(workspace))
	if !regexp.MustCompile(`"terraform_version":\s*"` + regexp.QuoteMeta(version) + `"`).MatchString(state) {
		s.Errorf("the state was not written by %s: %s", version, state)
	}
}

func TestOpenTofuIsInstalledWhereTheImagesDoesNotFit(t *testing.T) {
	s := newScene(t)
	password, ws := s.newPassword(), s.workspace("app", oneSink, passwordVar())
	version := cmp.Or(os.Getenv("TOFU_VERSION"), "1.11.5")
	ws.Spec.Runner = &v1alpha1.Runner{Image: "localhost/silken-old-engine:test"}
	ws.Spec.Engine = &v1alpha1.Engine{Version: "~> 1.11", Mirror: s.mirrorWith("tofu", version)}
	s.create(ws)
	s.delivered("app", "var.password", 1)
	s.holds("db", "value_wo", password)
	s.stateWasWrittenBy("app", version)
}

func TestTerraformIsInstalledRotatesASinkDestroysAndLeavesTaggedState(t *testing.T) {
	s := newScene(t)
	// The ephemeral resource puts the relay between Terraform and the provider, and strict mode makes it save and show a plan.
	// A const variable is needed by every command.
	ws := s.workspace("app", oneSink+`
variable "account" {
  type  = string
  const = true
}
ephemeral "probe_password" "made" {}
resource "probe_role" "made" {
  name                = var.account
  password_wo         = ephemeral.probe_password.made.result
  password_wo_version = "1"
}`, passwordVar())
	ws.Spec.Vars = []v1alpha1.Var{{Name: "account", Value: &apiextensionsv1.JSON{Raw: []byte(`"made"`)}}}
	tags := v1alpha1.ObjectTags{"team": "platform"}
	ws.Spec.Source.Inline["main.tofu"] = labelled("for OpenTofu alone")
	ws.Spec.Engine = &v1alpha1.Engine{Name: "terraform", Mirror: s.mirrorWith("terraform", "1.15.5")}
	ws.Spec.State = &v1alpha1.State{S3: &v1alpha1.S3State{StateTags: tags}}
	ws.Spec.Strict, ws.Spec.DeletionPolicy = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse}, v1alpha1.DeletionDestroy
	for version := range int64(2) {
		password := s.newPassword()
		if version == 0 {
			s.create(ws)
		}
		s.delivered("app", "var.password", version+1)
		s.holds("db", "value_wo", password)
		s.hasTags(s.stateKey("app"), "app", tags)
	}
	s.stateWasWrittenBy("app", "1.15.5")
	if writes := len(s.probe.Writes("made")); writes != 1 || watchFor(s.probe.Value("made", "password_wo")) == "" {
		t.Errorf("the ephemeral resource's sink had %d writes, want one of a password", writes)
	}

	// force-unlock is the one command that takes no variables.
	s.upload(s.lockKey(), `{"ID": "left", "Who": "someone@laptop"}`)
	s.inOneRun("app", func() { s.annotate("app", v1alpha1.UnlockAnnotation, "left") }, func() { s.must(bed.kube.Delete(t.Context(), ws)) })
	s.gone(ws)
	s.isUnlocked()
	if s.probe.Exists("db") || s.probe.Exists("made") {
		t.Error("a resource was not destroyed")
	}
	s.hasTags(s.stateKey("app"), "app", tags)
}

// It needs OpenTofu 1.12, and so runs only if TOFU_VERSION is set.
func TestASinkThatIsNeverDestroyedIsRotatedByReplacementAndLeftByTheDestroy(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	ws := s.workspace("app", strings.NewReplacer("probe_secret", "probe_replaced", "version = 1", "version = 1\n  lifecycle { destroy = false }").Replace(oneSink), passwordVar())
	ws.Spec.DeletionPolicy = v1alpha1.DeletionDestroy
	s.create(ws)
	s.delivered("app", "var.password", 1)
	password := s.newPassword()
	s.delivered("app", "var.password", 2)
	s.holds("db", "value_wo", password)
	s.wasWritten("db", 2)

	s.must(bed.kube.Delete(t.Context(), ws))
	s.gone(ws)
	if !s.probe.Exists("db") {
		t.Error("the object was destroyed")
	}
}
