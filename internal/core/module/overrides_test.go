package module

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOverridesRepeatOnlyWhatHoldsACompanionAndComeLast(t *testing.T) {
	files := tree{
		"main.tf": ephemeralVariables("a") + secret("plain", "var.a") + secret("fixed", `"text"`) + `
locals {
  body  = { key_wo = var.a, key_wo_version = 4 }
  other = 1
}
resource "api_object" "o" { body = local.body }
resource "probe_nested" "n" {
  name = "n"
  login {
    user = "first"
  }
  login {
    password_wo         = var.a
    password_wo_version = "7" # Ours.
  }
}`,
		"zzz_override.tf": `resource "probe_secret" "plain" { value_wo_version = 10 }`,
		"more.tf.json":    `{"resource": {"probe_secret": {"j": {"value_wo": "${var.a}", "value_wo_version": 1}}}}`,
	}
	config, dir := files.load(t)
	overrides, err := config.Overrides(config.Trace(nil), map[string]int64{"var.a": 2})
	must(t, err)
	got := tree{}
	for path, text := range overrides {
		got[filepath.Base(path)] = string(text)
	}
	want := tree{
		"zzz_override.tf_silken_versions_override.tf": `locals {
  body = { key_wo = var.a, key_wo_version = 6 }
}

resource "probe_nested" "n" {
  login {
    user = "first"
  }
  login {
    password_wo         = var.a
    password_wo_version = 9 # Ours.
  }
}

resource "probe_secret" "plain" {
  value_wo_version = 12
}
`,
		"zzz_override.tf_silken_versions_override.tf.json": "{\n" + `  "resource": {"probe_secret": {"j": {"value_wo_version": 3}}}` + "\n}\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("overrides (-want +got):\n%s", diff)
	}
	if !maps.Equal(readTree(t, dir), files) {
		t.Error("the directory was changed")
	}
}
