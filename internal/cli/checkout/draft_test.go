package checkout

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var existing = tree{
	"envs/Prod DB/main.tf": password + resource(`v_wo = var.password;v_wo_version = 1`) + lines(`variable "unused" {;ephemeral = true;default = null;};variable "region" {};variable "size" {};`+
		`variable "zones" {};variable "license" { sensitive = true };variable "optional" { default = 1 };module "m" { source = "../../m" }`),
	"envs/Prod DB/a.auto.tfvars":    `size = 3`,
	"envs/Prod DB/terraform.tfvars": lines(`zones = ["a", "$${b}"];license = "hunter2"`),
	"m/main.tf":                     "# Nothing yet.\n",
	"m/policy.tftpl":                "${name}",
	"m/id_rsa":                      "hunter2",
}

const existingVariables = `
ephemeralVars: [{name: password, secretKeyRef: {name: prod-db, key: password}}]
vars:
  - {name: license, valueFrom: {secretKeyRef: {name: prod-db-admin, key: license}}}
  - {name: region, valueFrom: {configMapKeyRef: {name: prod-db, key: region}}}
`

func TestADraftNamesTheRemoteWithoutCredentialsAndWhatGitLacks(t *testing.T) {
	top := tree{"envs/Prod DB/backend.tf": lines(`terraform {;backend "pg" {};}`)}.in(t, existing.in(t, t.TempDir()))
	for _, args := range []string{"init --initial-branch=trunk", "add *.tf *.auto.tfvars", "remote add origin https://me:hunter2@git.example.com/acme.git"} {
		if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", top}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	draft, err := NewDraft(t.Context(), filepath.Join(top, "envs/Prod DB"), DraftOptions{})
	must(t, err)
	want := configuration(t, existingVariables+`  - {name: zones, value: [a, "${b}"]}
source: {git: {url: "https://git.example.com/acme.git", ref: trunk}, path: envs/Prod DB}
state: {fromModule: {}}
approval: Manual`)
	if diff := cmp.Diff(want, draft.Config); diff != "" || strings.Contains(strings.Join(draft.Notes, ""), "hunter2") {
		t.Errorf("notes %q; the draft (-want +got):\n%s", draft.Notes, diff)
	}
}

func TestADraftOutsideGitEmbedsCodeAloneAndHoldsItsFirstPlanIfThereIsLocalState(t *testing.T) {
	top := tree{"envs/Prod DB/terraform.tfstate": "{}"}.in(t, existing.in(t, t.TempDir()))
	draft, err := NewDraft(t.Context(), filepath.Join(top, "envs/Prod DB"), DraftOptions{})
	must(t, err)
	if got := slices.Sorted(maps.Keys(draft.Config.Source.Inline)); !slices.Equal(got, []string{"envs/Prod DB/main.tf", "m/main.tf", "m/policy.tftpl"}) {
		t.Errorf("inline has %q", got)
	}
	draft.Config.Source.Inline = nil
	want := configuration(t, existingVariables+`  - {name: size, value: 3}
  - {name: zones, value: [a, "${b}"]}
source: {path: envs/Prod DB}
approval: Manual`)
	if diff := cmp.Diff(want, draft.Config); diff != "" {
		t.Errorf("the draft (-want +got):\n%s", diff)
	}
}

func TestADraftCompletesItsBackendKeepsCredentialsApartAndNamesWhatItLeavesOut(t *testing.T) {
	dir := tree{
		"main.tf": password + resource(`v_wo = var.password;v_wo_version = 1`) +
			lines(`variable "login" { ephemeral = true };provider "pg" { password = var.login };terraform {;backend "s3" {};}`),
		"prod.tfbackend": "\uFEFFbucket = \"a\"\r\nkey = \"old\"\r\nencrypt = true\r\nsecret_key = \"hunter2\"\r\n",
		"prod.tfvars":    "", "env/test.tfvars": "", "used.tfvars": "", "a.auto.tfvars": "",
	}.in(t, t.TempDir())
	draft, err := NewDraft(t.Context(), dir, DraftOptions{
		Name: "db", BackendConfig: []string{"prod.tfbackend", "key=a=b", "access_key=hunter2"}, Base: configuration(t, `varFiles: [./used.tfvars]`),
	})
	must(t, err)
	draft.Config.Source.Inline, draft.Config.VarFiles = nil, nil
	want := configuration(t, `
ephemeralVars: [{name: login, secretKeyRef: {name: db-admin, key: login}}, {name: password, secretKeyRef: {name: db, key: password}}]
state: {fromModule: {config: {bucket: a, key: a=b, encrypt: true}}}
approval: Manual`)
	leftOut := slices.DeleteFunc(slices.Clone(draft.Notes), func(note string) bool { return !strings.Contains(note, "is left out") })
	for i, note := range leftOut {
		leftOut[i], _, _ = strings.Cut(strings.TrimPrefix(note, "the backend's "), " ")
	}
	if diff := cmp.Diff(want, draft.Config); diff != "" || !slices.Equal(leftOut, []string{"prod.tfvars", "env/test.tfvars", "access_key", "secret_key"}) {
		t.Errorf("left out %q; the draft (-want +got):\n%s", leftOut, diff)
	}
}

func TestOnlyARemoteThatARunnerCanFetchIsUsed(t *testing.T) {
	for remote, want := range map[string]string{
		"git@example.com:acme/a.git": "git@example.com:acme/a.git", "ssh://git:pw@example.com:22/a": "ssh://git@example.com:22/a",
		"https://token@example.com/a?key=1": "https://example.com/a", "/srv/git/a": "", "file:///srv/git/a": "", "": "",
	} {
		if got := fetchable(remote); got != want {
			t.Errorf("%q gives %q, want %q", remote, got, want)
		}
	}
}
