package checkout

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const versionsFile = "zz_silken_versions_override.tf"

var rotating = tree{"main.tf": password + resource(`v_wo = var.password;v_wo_version = 1`)}

// exportAt exports a suspended Workspace whose var.password has reached a version in t.r.
func exportAt(t *testing.T, dir, name string, version int64, config string) (*Exported, error) {
	t.Helper()
	workspace := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	workspace.Spec.Suspend, workspace.Status.LastAppliedRun = true, name+"-1"
	workspace.Status.Rotations = []v1alpha1.Rotation{{Source: "var.password", Version: version, Sinks: []string{"t.r"}, SinkCount: 1}}
	target := v1alpha1.Target{Configuration: configuration(t, config), Values: map[string]string{"text": "[1]", "output": "[1]"}}
	if target.Configuration.State == nil {
		target.Configuration.State = &v1alpha1.State{FromModule: &v1alpha1.ModuleState{}}
	}
	return Export(t.Context(), dir, workspace, target)
}

func TestAnExportReplacesItsOwnFilesAndNoOthers(t *testing.T) {
	dir := rotating.in(t, t.TempDir())
	at := func(version int64) tree {
		_, err := exportAt(t, dir, "db", version, "")
		must(t, err)
		return read(t, dir)
	}
	first := at(3)
	if !strings.Contains(first[versionsFile], "v_wo_version = 3\n") || first["main.tf"] != rotating["main.tf"] {
		t.Errorf("the first export left %q", first)
	}
	tree{versionsFile: strings.ReplaceAll(first[versionsFile], "\n", "\r\n")}.in(t, dir)
	if again := at(3); !maps.Equal(again, first) {
		t.Errorf("the second export left %q", again)
	}
	if later := at(4); !strings.Contains(later[versionsFile], "v_wo_version = 4\n") {
		t.Errorf("the export after a rotation left %q", later)
	}
	if unbumped := at(1); !maps.Equal(unbumped, rotating) {
		t.Errorf("an export with nothing to say left %q", unbumped)
	}
}

func TestAnExportThatWouldLoseOrMissSomethingWritesNothing(t *testing.T) {
	for want, change := range map[string]func(exported tree) (name string, files tree){
		"has been edited": func(exported tree) (string, tree) {
			return "db", tree{versionsFile: exported[versionsFile] + "# Mine.\n"}
		},
		"no export wrote":    func(tree) (string, tree) { return "db", tree{backendSettingsFile: "mine = true\n"} },
		"Workspace shop/db":  func(tree) (string, tree) { return "other", nil },
		"feeds t.r, but not": func(tree) (string, tree) { return "db", tree{"main.tf": password} },
		"run `tofu get`": func(tree) (string, tree) {
			return "db", tree{"main.tf": password + `module "m" { source = "acme/db/aws" }`}
		},
	} {
		dir := rotating.in(t, t.TempDir())
		_, err := exportAt(t, dir, "db", 2, "")
		must(t, err)
		name, files := change(read(t, dir))
		before := read(t, files.in(t, dir))
		_, err = exportAt(t, dir, name, 3, `state: {fromModule: {config: {schema_name: a}}}`)
		if err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(read(t, dir), before) {
			t.Errorf("got %v and %q, want %q and no change", err, read(t, dir), want)
		}
	}
}

func TestAnExportWritesTheValuesThatWinAndOnlyNamesTheSecretOnes(t *testing.T) {
	dir := tree{
		"db/main.tf": rotating["main.tf"] + lines(`variable "a" {};variable "b" {};variable "c" {};variable "d" { type = list(number) };variable "text" {};`+
			`variable "output" {};variable "n" {};variable "license" { sensitive = true };variable "key" {}`),
		"db/zzz.auto.tfvars": lines(`a = "auto";b = "auto";c = "auto";key = "auto"`),
		"db/prod.tfvars":     lines(`a = "file";b = "file"`),
	}.in(t, t.TempDir())
	result, err := exportAt(t, dir, "db", 5, `
source: {path: db}
varFiles: [prod.tfvars]
vars:
  - {name: a, value: {for: "${x}"}}
  - {name: license, value: hunter2}
  - {name: key, valueFrom: {secretKeyRef: {name: s, key: k}}}
  - {name: text, valueFrom: {configMapKeyRef: {name: c, key: k}}}
  - {name: output, valueFrom: {workspaceOutput: {name: w, output: o}}}
env: [{name: TF_VAR_d, value: "[1]"}, {name: TOKEN, value: hunter2}]
ephemeralVars: [{name: password, secretKeyRef: {name: db, key: password}, versionVariable: "n"}]`)
	must(t, err)
	const file = "zzz.auto.tfvars_silken.auto.tfvars"
	_, got, _ := strings.Cut(read(t, filepath.Join(dir, "db"))[file], "\n")
	if want := lines(`a = {"for"="$${x}"};b = "file";d = [1];n = 5;output = [1];text = "[1]"`); got != want || !slices.Equal(result.Files, []string{file}) {
		t.Errorf("wrote %q with\n%s\nwant only\n%s", result.Files, got, want)
	}
	if want := []Need{
		{"TOKEN", "the Workspace's env"}, {"TF_VAR_password", "key password of Secret db"},
		{"TF_VAR_key", "key k of Secret s"}, {"TF_VAR_license", "the Workspace's vars"},
	}; !slices.Equal(result.Environment, want) {
		t.Errorf("the environment is %q, want %q", result.Environment, want)
	}
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "zzz.auto.tfvars:4") {
		t.Errorf("the warnings are %q, want one of the file that beats TF_VAR_key", result.Warnings)
	}
}
