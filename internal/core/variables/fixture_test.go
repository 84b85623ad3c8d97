package variables_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/variables"
)

// canary is in the values of the tests, and must be in no message.
const canary = "canary"

// workspace is a source with its module in envs/prod, and inputs for it.
type workspace struct {
	t           *testing.T
	source, dir string
	config      v1alpha1.Configuration
	in          inputs.Snapshot
	tokens      map[string]secret.Value
}

func newWorkspace(t *testing.T, main string) *workspace {
	source := filepath.Join(t.TempDir(), "source")
	w := &workspace{t: t, source: source, dir: filepath.Join(source, "envs", "prod"), in: inputs.Snapshot{
		Vars: map[string]inputs.Value{}, Ephemeral: map[string]inputs.Value{}, Env: map[string]inputs.Value{},
	}}
	w.write("main.tf", main)
	return w
}

func (w *workspace) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *workspace) write(name, content string) {
	path := filepath.Join(w.dir, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(content), 0o600))
}

func (w *workspace) varFile(name, content string) {
	w.write(name, content)
	w.config.VarFiles = append(w.config.VarFiles, name)
}

func (w *workspace) ephemeral(name string, value inputs.Value) {
	w.config.EphemeralVars = append(w.config.EphemeralVars, v1alpha1.EphemeralVar{Name: name})
	w.in.Ephemeral[name] = value
}

func (w *workspace) literal(name, raw string) {
	entry := v1alpha1.Var{Name: name}
	if raw != "" {
		entry.Value = &apiextensionsv1.JSON{Raw: []byte(raw)}
	}
	w.config.Vars = append(w.config.Vars, entry)
}

func (w *workspace) valueFrom(name string, value inputs.Value) {
	w.config.Vars = append(w.config.Vars, v1alpha1.Var{Name: name, ValueFrom: &v1alpha1.VarSource{}})
	w.in.Vars[name] = value
}

func (w *workspace) prepare() (*variables.Prepared, error) {
	root, err := module.ReadRoot(w.dir, "tofu")
	w.must(err)
	return variables.Prepare(root, w.source, w.dir, w.config, &w.in, w.tokens)
}

func key(text string) inputs.Value {
	return inputs.Value{Text: secret.New(text), Origin: `key "k" of Secret "db"`, Secret: true}
}

func whole(data map[string]string) inputs.Value {
	value := inputs.Value{Map: map[string]secret.Value{}, Origin: `Secret "db"`, Secret: true}
	for name, text := range data {
		value.Map[name] = secret.New(text)
	}
	return value
}

func plain(text string) inputs.Value {
	return inputs.Value{Text: secret.New(text), Origin: "spec.env"}
}

// declare writes a variable block. An empty kind leaves out the type.
func declare(name, kind string, ephemeral bool) string {
	block := "variable \"" + name + "\" {\n"
	if kind != "" {
		block += "type = " + kind + "\n"
	}
	if ephemeral {
		block += "ephemeral = true\n"
	}
	return block + "}\n"
}

func wantRefusal(t *testing.T, err error, reason v1alpha1.Reason, mentions ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %s", reason)
	}
	if got, _ := failure.As(err); got.Reason != reason || !got.Permanent || strings.Contains(got.Message, canary) {
		t.Errorf("got %+v, want a permanent %s without the value", *got, reason)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("%q does not mention %q", err, mention)
		}
	}
}
