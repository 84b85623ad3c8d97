package backend_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
)

func moduleState(config map[string]string) v1alpha1.ModuleState {
	spec := v1alpha1.ModuleState{Config: map[string]apiextensionsv1.JSON{}}
	for name, raw := range config {
		spec.Config[name] = apiextensionsv1.JSON{Raw: []byte(raw)}
	}
	return spec
}

func TestAModulesBackendGetsItsSettingsAsTheyWereWritten(t *testing.T) {
	config := map[string]string{
		"text": `"${x} %{if} \"\n"`, "number": "9007199254740993", "flag": "true", "unset": "null", "nested": `{"for":["a",1,{}],"x y":null}`,
	}
	args := must(backend.FromModule(moduleState(config), "pg", "main.tf:2", t.TempDir()))
	path, ok := strings.CutPrefix(args[0], "-backend-config=")
	file, diags := hclsyntax.ParseConfig(must(os.ReadFile(path)), path, hcl.InitialPos)
	if len(args) != 1 || !ok || diags.HasErrors() {
		t.Fatalf("got %q: %v", args, diags)
	}
	for name, want := range config {
		value, diags := file.Body.(*hclsyntax.Body).Attributes[name].Expr.Value(nil)
		if got := string(must(ctyjson.SimpleJSONValue{Value: value}.MarshalJSON())); diags.HasErrors() || got != want {
			t.Errorf("%s is %s (%v), want %s", name, got, diags, want)
		}
	}
}

func TestAModulesBackendThatCannotKeepStateOrTakeItsSettingsIsRefused(t *testing.T) {
	for _, test := range []struct{ kind, argument, want string }{
		{"", "a", "declares no backend"},
		{"local", "path", `main.tf:2: the state of backend "local" would vanish`},
		{"inmem", "a", "would vanish"},
		{"cloud", "organization", "takes no state.fromModule.config"},
		{"pg", "a = 1\nb", "not the name of a backend's argument"},
	} {
		_, err := backend.FromModule(moduleState(map[string]string{test.argument: "1"}), test.kind, "main.tf:2", t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonStateInvalid, true, test.want)
	}
	if args, err := backend.FromModule(v1alpha1.ModuleState{}, "cloud", "main.tf:2", t.TempDir()); args != nil || err != nil {
		t.Errorf("a cloud block with no settings gave %q, %v", args, err)
	}
}

func TestARecordInParameterStoreNeedsARegionOfItsOwnOrTheEnvironments(t *testing.T) {
	isolate(t)
	if got := must(backend.RecordAWS(t.Context(), "")).Region; got != "us-east-1" {
		t.Errorf("the region is %q, want the environment's", got)
	}
	t.Setenv("AWS_REGION", "")
	if got := must(backend.RecordAWS(t.Context(), "eu-west-1")).Region; got != "eu-west-1" {
		t.Errorf("the region is %q, want the record's", got)
	}
	_, err := backend.RecordAWS(t.Context(), "")
	wantFailure(t, err, v1alpha1.ReasonRecordInvalid, true, "recordStore.ssm.region")
}

func TestTerraformIsRefusedWhatOnlyOpenTofuHas(t *testing.T) {
	isolate(t)
	for _, ask := range []func(*v1alpha1.State){
		func(state *v1alpha1.State) { state.Encryption = &v1alpha1.Encryption{EncryptionKey: inSecret()} },
		func(state *v1alpha1.State) { state.S3.LockTags = v1alpha1.ObjectTags{"a": "b"} },
	} {
		settings := newSettings(t)
		settings.Terraform = true
		ask(&settings.State)
		_, err := backend.New(t.Context(), settings)
		wantFailure(t, err, v1alpha1.ReasonStateInvalid, true, "need OpenTofu")
	}
}
