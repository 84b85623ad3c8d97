package cli

import (
	"context"
	"io"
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
		found, err := workspacesIn(strings.NewReader(manifest))
		if want == "" && (err != nil || len(found) != 1 || len(found[0].Spec.VarFiles) != 1) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %d Workspaces and %v, want %q", manifest, len(found), err, want)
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
