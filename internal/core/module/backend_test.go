package module

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestTheBackendIsTheOneThatTheEngineWouldUse(t *testing.T) {
	const pg, local = "terraform {\n  backend \"pg\" {}\n}", "terraform {\n  backend \"local\" {}\n}"
	for name, test := range map[string]struct {
		engine string
		files  tree
		want   Backend
	}{
		"none":               {"tofu", tree{"main.tf": `terraform { required_version = ">= 1" }`}, Backend{}},
		"with a BOM, CRLF":   {"tofu", tree{"main.tf": "\uFEFF" + strings.ReplaceAll(pg, "\n", "\r\n")}, Backend{"pg", Position{"main.tf", 2}}},
		"in JSON":            {"tofu", tree{"a.tf.json": `{"locals": {}, "terraform": [{"backend": {"gcs": {}}}]}`}, Backend{"gcs", Position{"a.tf.json", 1}}},
		"cloud":              {"tofu", tree{"main.tf": "terraform {\n  cloud {}\n}"}, Backend{"cloud", Position{"main.tf", 2}}},
		"overridden":         {"tofu", tree{"main.tf": pg, "a_override.tf": local}, Backend{"local", Position{"a_override.tf", 2}}},
		"a twin":             {"tofu", tree{"main.tf": local, "main.tofu": pg}, Backend{"pg", Position{"main.tofu", 2}}},
		"a twin, Terraform":  {"terraform", tree{"main.tf": local, "main.tofu": pg}, Backend{"local", Position{"main.tf", 2}}},
		"in a called module": {"tofu", tree{"main.tf": `module "m" { source = "./m" }`, "m/main.tf": pg}, Backend{}},
	} {
		root, err := ReadRoot(test.files.writeTo(t, t.TempDir()), test.engine)
		must(t, err)
		if got, err := root.Backend(); err != nil || got != test.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, test.want)
		}
	}

	root, err := ReadRoot(tree{"main.tf": "terraform {\n  backend {}\n}"}.writeTo(t, t.TempDir()), "tofu")
	must(t, err)
	if _, err := root.Backend(); err == nil || !strings.HasPrefix(err.Error(), "main.tf:2: ") {
		t.Errorf("a backend with no type gave %v", err)
	}
}

func TestTerraformReadsNoTofuFile(t *testing.T) {
	dir := tree{
		"main.tf":     ephemeralVariables("x") + "module \"m\" {\n  source = \"./m\"\n  y = var.x\n}\n",
		"main.tofu":   "not even HCL",
		"b.tofu.json": `{"variable": {"hidden": {}}}`,
		"m/main.tf":   ephemeralVariables("y") + secret("seen", "var.y"),
		"m/more.tofu": secret("hidden", "var.y"),
	}.writeTo(t, t.TempDir())
	root, err := ReadRoot(dir, "terraform")
	must(t, err)
	if got := slices.Collect(maps.Keys(root.Variables)); !slices.Equal(got, []string{"x"}) {
		t.Errorf("the variables are %q", got)
	}
	config, err := Load(dir, "", "terraform")
	must(t, err)
	if sinks := config.Trace(nil)[0].Sinks; len(sinks) != 1 || !strings.HasSuffix(sinks[0].Address, ".seen") {
		t.Errorf("the sinks are %+v", sinks)
	}
	if _, err := ReadRoot(tree{"main.tofu": ""}.writeTo(t, t.TempDir()), "terraform"); err == nil || !strings.Contains(err.Error(), "reads no .tofu") {
		t.Errorf("a module of .tofu files gave %v", err)
	}
}
