//go:build integration

package argocd_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/test/argocd"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readYAML[T any](t *testing.T, path string) (parsed T) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, yaml.UnmarshalStrict(text, &parsed))
	return parsed
}

func TestTheHelmValuesAreTheConfigMapsEntries(t *testing.T) {
	values := readYAML[struct {
		Configs struct{ CM map[string]string }
	}](t, filepath.Join(filepath.Dir(argocd.SettingsFile), "values.yaml"))
	if diff := cmp.Diff(readYAML[corev1.ConfigMap](t, argocd.SettingsFile).Data, values.Configs.CM); diff != "" {
		t.Errorf("-argocd-cm.yaml +values.yaml:\n%s", diff)
	}
}

// conditions are written by the operator's own code, so the scripts are tested against what it really writes.
func conditions(state condition.State, reason v1alpha1.Reason) (all []metav1.Condition) {
	condition.Verdict{State: state, Reason: reason, Message: "the cause"}.Set(&all, 2)
	return all
}

// workspace builds a Workspace with these conditions and then sets the fields given as YAML.
func workspace(t *testing.T, state condition.State, reason v1alpha1.Reason, fields string) client.Object {
	t.Helper()
	ws := &v1alpha1.Workspace{Status: v1alpha1.WorkspaceStatus{ObservedGeneration: 2, Conditions: conditions(state, reason)}}
	return complete(t, ws, "Workspace", fields)
}

func rotation(t *testing.T, state condition.State, reason v1alpha1.Reason, fields string) client.Object {
	t.Helper()
	r := &v1alpha1.SecretRotation{Status: v1alpha1.SecretRotationStatus{ObservedGeneration: 2, Conditions: conditions(state, reason)}}
	return complete(t, r, "SecretRotation", fields)
}

func run(t *testing.T, phase v1alpha1.RunPhase, state condition.State, reason v1alpha1.Reason) client.Object {
	t.Helper()
	return complete(t, &v1alpha1.Run{Status: v1alpha1.RunStatus{Phase: phase, Conditions: conditions(state, reason)}}, "Run", "")
}

func complete(t *testing.T, object client.Object, kind, fields string) client.Object {
	t.Helper()
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetName("db")
	object.SetGeneration(2)
	must(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), object))
	return object
}

// override runs `argocd admin settings resource-overrides` on an object, with the shipped settings.
func override(t *testing.T, command string, object client.Object, args ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	text, err := yaml.Marshal(object)
	must(t, err)
	file := filepath.Join(dir, "object.yaml")
	must(t, os.WriteFile(file, text, 0o600))
	cmd := exec.CommandContext(t.Context(), "argocd", append([]string{
		"admin", "settings", "resource-overrides", "--argocd-cm-path", argocd.SettingsFile, command, file,
	}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "GOGC=off"}
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	return string(out), err
}
