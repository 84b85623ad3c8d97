package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestAManifestGivesItsWorkspaceOrSaysWhyNot(t *testing.T) {
	const sound = "apiVersion: silken.dev/v1alpha1\nkind: Workspace\nspec: {interval: 30d, varFiles: [a]}\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sound)
	for manifest, want := range map[string]string{
		"---\nkind: Secret\n---\n# Nothing.\n---\n" + sound:                "",
		"\uFEFF" + strings.ReplaceAll(sound, "\n", "\r\n"):                 "",
		"kind: List\nitems:\n- " + strings.ReplaceAll(sound, "\n", "\n  "): "",
		wide: "",
		strings.Replace(sound, "Workspace", "workspace", 1): "write kind: Workspace",
		strings.Replace(sound, "v1alpha1", "v1", 1):         "apiVersion: silken.dev/v1alpha1",
		strings.Replace(sound, "varFiles", "varfiles", 1):   `unknown field "spec.varfiles"`,
	} {
		found, err := (&app{IOStreams: genericiooptions.IOStreams{In: strings.NewReader(manifest)}}).workspaceIn("-")
		if want == "" && (err != nil || len(found.Spec.VarFiles) != 1) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %v and %v, want %q", manifest, found.Spec.VarFiles, err, want)
		}
	}
}

func TestCheckStopsAtCtrlC(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	silent, typing := io.Pipe()
	defer typing.Close()
	go func() {
		_, _ = typing.Write([]byte("kind:")) // It returns once the command is reading.
		interrupt()
	}()
	streams := genericiooptions.IOStreams{In: silent, Out: io.Discard, ErrOut: io.Discard}
	if code := Main(ctx, []string{"kubectl-silken", "check", t.TempDir(), "-f", "-"}, streams); code != exitInterrupted {
		t.Errorf("it exits with %d", code)
	}
}

func TestCheckTriesPoliciesOnAPlan(t *testing.T) {
	const example = "../../examples/policies.yaml"
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	plan := func(count int, kind, actions, after string) string {
		change := fmt.Sprintf(`{"mode":"managed","type":%q,"change":{"actions":[%s],"after":%s}}`, kind, actions, after)
		return `{"format_version":"1.2","planned_values":{},"resource_changes":[` + strings.Join(slices.Repeat([]string{change}, count), ",") + "]}"
	}
	policy := func(rule string) string {
		return write("apiVersion: silken.dev/v1alpha1\nkind: ClusterPlanPolicy\nmetadata: {name: p}\nspec: {rules: [{name: r, " + rule + "}]}")
	}
	replaced := plan(1, "aws_db_instance", `"create","delete"`, `{"tags":{"owner":"a"}}`)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaced + "\r\n")
	for _, c := range []struct {
		plan, policy, want string
		code               int
	}{
		{replaced, example, "Deny by rule keep-databases of PlanPolicy/guard-rails", exitFailed},
		{wide, example, "Deny by rule keep-databases", exitFailed},
		{plan(1, "aws_db_instance", `"update"`, `{"tags":null}`), example, "No rule matches", 0},
		{plan(1, "aws_vpc", `"create"`, `{"tags":null}`), example, "Warn by rule owner-tag", 0},
		{plan(1, "aws_vpc", `"create"`, `{"tags":{"a":"b"},"tags_all":{"a":"b"}}`), example, "Warn by rule owner-tag", 0},
		{plan(1, "aws_vpc", `"create"`, `{"tags":null,"tags_all":{"owner":"b"}}`), example, "No rule matches", 0},
		{plan(1, "aws_route", `"create"`, `{}`), example, "No rule matches", 0},
		{plan(5, "aws_route", `"delete"`, `null`), example, "No rule matches", 0},
		{plan(6, "aws_route", `"delete"`, `null`), example, "RequireApproval by rule few-deletions", exitHeld},
		{replaced, policy(`expression: "true"`), "Deny by rule r of ClusterPlanPolicy/p", exitFailed},
		{replaced, policy(`expression: "change"`), "does not compile", exitFailed},
		{replaced, policy(`expression: "true", action: deny`), "write Deny, RequireApproval or Warn", exitError},
		{replaced, policy(`expresion: "true"`), `unknown field "spec.rules[0].expresion"`, exitError},
		{replaced, write("kind: Secret"), "has no PlanPolicy", exitError},
		{"PK\x03\x04", example, "tofu show -json", exitError},
		{`{"format_version":"1.0","values":{}}`, example, "is not a plan", exitError},
	} {
		if code, stdout, stderr := runLine(t, "kubectl-silken", "check --plan "+write(c.plan)+" --policy "+c.policy); code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%q exits with %d and prints %q and %q, want %d and %q", c.plan, code, stdout, stderr, c.code, c.want)
		}
	}
}
