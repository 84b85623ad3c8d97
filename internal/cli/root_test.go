package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// runLine has a kubeconfig that does not exist, so nothing can reach a cluster.
func runLine(t *testing.T, program, line string) (code int, stdout, stderr string) {
	t.Helper()
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	args := append([]string{program, "--kubeconfig=" + filepath.Join(t.TempDir(), "none")}, strings.Split(line, " ")...)
	return Main(t.Context(), args, streams), out.String(), errOut.String()
}

func TestAMistakeOnTheCommandLineExitsWith2AndSaysWhatItIs(t *testing.T) {
	for line, want := range map[string]string{
		"stauts":                             "Did you mean this?\n\tstatus",
		"history":                            "NAME is missing\nSee 'kubectl silken history --help'.",
		"approve db p1 p2":                   `unexpected argument "p2"`,
		"status -o wide":                     "use one of json, yaml",
		"status --wait":                      "needs the name",
		"status db -l a=b":                   "not both",
		"status -l team=(":                   "--selector: ",
		"status db --watch":                  "takes no name",
		"audit db -A":                        "not both",
		"history pod/db":                     "does not name a workspace",
		"rotate workspace/db":                "does not name a secretrotation",
		"rotate":                             "SECRETROTATION is missing",
		"rotate -A":                          "give a name, --all or --selector",
		"rotate db --all":                    "not both",
		"rotate db -l team=shop":             "not both",
		"rotate --all --selector=":           "--selector is empty",
		"rotate -l team=(":                   "--selector: ",
		"check":                              "give either DIR",
		"check . --plan a --policy b":        "give either DIR",
		"check --plan a":                     "policy",
		"rollback":                           "SECRETROTATION is missing",
		"verify workspace/db":                "does not name a secretrotation",
		"rewrite a b":                        `unexpected argument "b"`,
		"status rotation/db -A":              "not both",
		"run db --refresh-only --target a.b": "refresh-only",
		"run db --replace=-lock=false":       "-lock=false",
		"plan db --ref=":                     "is not a git ref",
		"plan db --ref=--upload-pack=x":      "is not a git ref",
		"logs --\x1b[2J":                     `--\x1b[2J`,
	} {
		if code, stdout, stderr := runLine(t, "kubectl-silken", line); code != exitUsage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q exits with %d, and prints %q and %q", line, code, stdout, stderr)
		}
	}
}

func TestSomeCommandsNeedNoCluster(t *testing.T) {
	for _, c := range []struct{ program, line, want string }{
		{"kubectl-silken", "version -o json", `"apiVersion": "silken.dev/v1alpha1"`},
		{"kubectl-silken", "version --client", "kubectl-silken "},
		{"kubectl-silken", "completion zsh", "#compdef kubectl-silken"},
		{"kubectl-silken", "run --help", "Those of kubectl"},
		{"/bin/kubectl_complete-silken", "ack", "acknowledge\t"},
		{"/bin/kubectl_complete-silken", "rol", "rollback\t"},
		{"/bin/kubectl_complete-silken", "rotate --sel", "--selector\t"},
		{"/bin/kubectl_complete-silken", "plan db -o ", "markdown\n"},
	} {
		if code, stdout, stderr := runLine(t, c.program, c.line); code != 0 || !strings.Contains(stdout, c.want) {
			t.Errorf("%q exits with %d, and prints %q and %q", c.line, code, stdout, stderr)
		}
	}
}
