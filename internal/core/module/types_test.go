package module

import (
	"strings"
	"testing"
)

func TestTypesAreFoundWhereverAConfigurationCanNameThem(t *testing.T) {
	for want, files := range map[string]tree{
		"a_data a_lease a_thing": {"main.tf": "resource \"a_thing\" \"x\" {}\nresource a_thing y {}\ndata \"a_data\" \"x\" {}\nephemeral \"a_lease\" \"x\" {}"},
		"b_child":                {"main.tf": `module "m" { source = "./m" }`, "m/main.tf": `resource "b_child" "x" {}`},
		"c_new c_old":            {"main.tf": "moved {\nfrom = module.m[\"k\"].c_old.x[0]\nto = c_new.x\n}"},
		"d_gone":                 {"main.tf": "removed {\nfrom = d_gone.x\n}\nmoved {\nfrom = module.a\nto = module.b[1].module.c\n}"},
		"e_scoped":               {"main.tf": "check \"c\" {\ndata \"e_scoped\" \"x\" {}\n}"},
		"f_json f_old f_scoped": {"main.tf.json": `{"resource": {"f_json": {"x": {}}}, "\u006doved": [{"from": "f_old.x", "to": "f_json.x"}],
			"check": {"c": {"data": {"f_scoped": {"x": {}}}}}}`},
		"": {"main.tf": "# resource \"g_comment\" \"x\" {}\nmoved {\nfrom = 3\n}"},
	} {
		for _, saved := range []tree{files, files.asSavedOnWindows()} {
			config, _ := saved.load(t)
			if got := strings.Join(config.Types(), " "); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestAModuleAddsToTheSizeEachTimeItIsCalled(t *testing.T) {
	files := tree{"main.tf": "module \"a\" { source = \"./m\" }\nmodule \"b\" { source = \"./m\" }", "m/main.tf": `resource "a_thing" "x" {}`}
	if config, _ := files.load(t); config.Size() != len(files["main.tf"])+2*len(files["m/main.tf"]) {
		t.Errorf("got %d", config.Size())
	}
}
