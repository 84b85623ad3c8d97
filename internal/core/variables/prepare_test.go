package variables_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/redact"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/variables"
)

const declarations = `variable "password" { ephemeral = true }
variable "token" { ephemeral = true }
variable "stored" { sensitive = true }
variable "revision" { type = number }
variable "flag" { type = bool }
`

func withPassword(t *testing.T) *workspace {
	w := newWorkspace(t, declarations)
	w.ephemeral("password", key(canary))
	return w
}

func TestInputsThatDoNotSuitTheDeclarationsAreRefused(t *testing.T) {
	version := func(w *workspace, name string) {
		w.config.EphemeralVars[len(w.config.EphemeralVars)-1].VersionVariable = name
	}
	for name, test := range map[string]struct {
		arrange func(*workspace)
		reason  v1alpha1.Reason
		mention string
	}{
		"a typo":                      {func(w *workspace) { w.ephemeral("tokne", key(canary)) }, v1alpha1.ReasonVariableUndeclared, `Did you mean "token" (main.tf:2)?`},
		"the wrong case":              {func(w *workspace) { w.literal("FLAG", "true") }, v1alpha1.ReasonVariableUndeclared, `Did you mean "flag"`},
		"the name as it was typed":    {func(w *workspace) { w.ephemeral("tokne", key(canary)) }, v1alpha1.ReasonVariableUndeclared, `"tokne"`},
		"a name like no other":        {func(w *workspace) { w.literal("subnets", "1") }, v1alpha1.ReasonVariableUndeclared, "Declare it"},
		"only sensitive":              {func(w *workspace) { w.ephemeral("stored", key(canary)) }, v1alpha1.ReasonVariableNotEphemeral, `"stored" (main.tf:3)`},
		"also in vars":                {func(w *workspace) { w.literal("password", `"canary"`) }, v1alpha1.ReasonVariableOverridden, "Remove it from vars"},
		"ephemeral, but only in vars": {func(w *workspace) { w.valueFrom("token", key(canary)) }, v1alpha1.ReasonValueInvalid, "name it in ephemeralVars"},
		"ephemeral, but only in env":  {func(w *workspace) { w.in.Env["TF_VAR_token"] = plain(canary) }, v1alpha1.ReasonEnvironmentRefused, "main.tf:2"},
		"a reserved name in env":      {func(w *workspace) { w.in.Env["TF_LOG"] = plain(canary) }, v1alpha1.ReasonEnvironmentRefused, "TF_LOG"},
		"an undeclared version":       {func(w *workspace) { version(w, "revison") }, v1alpha1.ReasonVariableUndeclared, `Did you mean "revision"`},
		"an ephemeral version":        {func(w *workspace) { version(w, "token") }, v1alpha1.ReasonConfigurationInvalid, "is ephemeral"},
		"a version that is a bool":    {func(w *workspace) { version(w, "flag") }, v1alpha1.ReasonConfigurationInvalid, "type = number"},
		"a version in vars":           {func(w *workspace) { version(w, "revision"); w.literal("revision", "1") }, v1alpha1.ReasonVariableOverridden, "also set in vars"},
		"a shared version": {func(w *workspace) {
			version(w, "revision")
			w.ephemeral("token", key(canary))
			version(w, "revision")
		}, v1alpha1.ReasonVariableOverridden, `also that of "password"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := withPassword(t)
			test.arrange(w)
			_, err := w.prepare()
			wantRefusal(t, err, test.reason, test.mention)
		})
	}
}

func TestAFileThatWouldOverrideAnEphemeralVariableIsRefusedByLine(t *testing.T) {
	const native, json = "flag = true\npassword = \"canary\"\n", "{\"flag\": true,\n\"password\": \"canary\"}"
	for name, content := range map[string]string{
		"terraform.tfvars": native, "terraform.tfvars.json": json, "a.auto.tfvars": native, "a.auto.tfvars.json": json,
		"../listed.tfvars": native, "../listed.json": json, "../native.txt": native, "../json.txt": json,
	} {
		for _, saved := range []string{content, "\uFEFF" + strings.ReplaceAll(content, "\n", "\r\n")} {
			w := withPassword(t)
			if strings.HasPrefix(name, "..") {
				w.varFile(name, saved)
			} else {
				w.write(name, saved)
			}
			_, err := w.prepare()
			wantRefusal(t, err, v1alpha1.ReasonVariableOverridden, name+`:2 sets variable "password"`)
		}
	}
}

func TestABrokenVariableFileIsNamedButNotQuoted(t *testing.T) {
	for name, content := range map[string]string{"a.auto.tfvars": "\nstored = \"canary\\q\"", "a.auto.tfvars.json": "{\n\"stored\": canary}"} {
		w := withPassword(t)
		w.write(name, content)
		_, err := w.prepare()
		wantRefusal(t, err, v1alpha1.ReasonConfigurationInvalid, name+":2")
	}
}

func TestVarFilesMustBeFilesInsideTheSource(t *testing.T) {
	w := withPassword(t)
	w.write("../../../outside.tfvars", "flag = true")
	w.write("../../../decoy/x", "")
	w.write("outside.tfvars", "flag = true")
	w.must(os.Symlink("../../../outside.tfvars", filepath.Join(w.dir, "link.tfvars")))
	w.must(os.Symlink("../..", filepath.Join(w.dir, "top")))
	for name, mention := range map[string]string{
		"missing.tfvars":                       "does not exist",
		"../../../outside.tfvars":              "inside the source",
		"link.tfvars":                          "inside the source",
		"top/../outside.tfvars":                "inside the source",
		"..":                                   "must be a file",
		filepath.Join(w.dir, "outside.tfvars"): "absolute path",
	} {
		w.config.VarFiles = []string{name}
		_, err := w.prepare()
		wantRefusal(t, err, v1alpha1.ReasonSourceInvalid, name, mention)
	}
}

func TestWhatTheEngineWouldNotLoadOrOverrideIsAccepted(t *testing.T) {
	w := withPassword(t)
	w.config.EphemeralVars[0].VersionVariable = "revision"
	w.config.EphemeralVars = append(w.config.EphemeralVars, v1alpha1.EphemeralVar{Name: "token", ServiceAccountToken: &v1alpha1.ServiceAccountToken{}})
	w.tokens = map[string]secret.Value{"token": secret.New("minted")}
	w.in.Env["TF_VAR_flag"] = plain("true")
	w.write("unlisted.tfvars", `password = "x"`)
	w.write("child/terraform.tfvars", `password = "x"`)
	w.must(os.Symlink("ignored-by-git", filepath.Join(w.dir, "terraform.tfvars")))
	w.varFile("../shared.tfvars", "# password = \"x\"\nstored = { password = 1 }\nrevision = 1")
	w.literal("stored", "")
	got, err := w.prepare()
	w.must(err)
	if len(got.Env) != 2 || got.Env["TF_VAR_password"].Reveal() != canary || got.Env["TF_VAR_token"].Reveal() != "minted" ||
		string(got.Values["stored"]) != "null" || !slices.Equal(got.VarFiles, w.config.VarFiles) || len(got.Warnings) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAValueThatCannotArriveUnchangedOrDoesNotFitIsRefused(t *testing.T) {
	const object = "object({user = string, port = number, note = optional(string)})"
	for _, test := range []struct {
		kind    string
		value   inputs.Value
		mention string
	}{
		{"string", key("canary\x00"), "NUL"},
		{"", key("canary\xff"), "not UTF-8"},
		{"any", key("canarye\u0301"), "NFC"},
		{"map(string)", whole(map[string]string{"a": "canarye\u0301"}), `in key "a", it is not in Unicode`},
		{"map(string)", key(`{"canarye\u0301": ""}`), "NFC"},
		{"list(string)", key(`["canary\u0000"]`), "NUL"},
		{"list(string)", key("[\"canary\xff\"]"), "not UTF-8"},
		{"list(string)", key(`["canary\\\ud83d"]`), "surrogate"},
		{"list(any)", key(`[{"canary": 1, "c\u0061nary": 2}]`), "same key twice"},
		{"list(string)", key(`["canary"] canary`), "not valid JSON"},
		{"map(string)", key(""), "not valid JSON"},
		{"list(number)", key("[" + strings.Repeat("7", 200) + "]"), "exactly"},
		{"number", key("1e999999999"), "exactly"},
		{"number", key("Inf"), "exactly"},
		{"number", key(canary), "does not fit the type number"},
		{"number", key("3\n"), "newline"},
		{"bool", key(canary), "does not fit the type bool"},
		{"map(number)", key(`{"canary": "canary"}`), "does not fit the type map(number)"},
		{object, key(`{"user": "canary"}`), `lacks the attribute "port"`},
		{object, whole(map[string]string{"user": "", "port": canary}), `in its attribute "port"`},
		{"", whole(map[string]string{"a": canary}), "type = map(string)"},
		{"string", whole(map[string]string{}), "type = map(string)"},
	} {
		for _, ephemeral := range []bool{true, false} {
			w := newWorkspace(t, declare("v", test.kind, ephemeral))
			if ephemeral {
				w.ephemeral("v", test.value)
			} else {
				w.valueFrom("v", test.value)
			}
			_, err := w.prepare()
			wantRefusal(t, err, v1alpha1.ReasonValueInvalid, `"v" (main.tf:1)`, test.value.Origin, test.mention)
		}
	}
}

func TestTheSizeLimitAppliesAfterEncoding(t *testing.T) {
	for kind, text := range map[string]string{"string": strings.Repeat("x", 128<<10-len("TF_VAR_v=")), "any": strings.Repeat(`"`, 64<<10)} {
		w := newWorkspace(t, declare("v", kind, true))
		w.ephemeral("v", key(text))
		_, err := w.prepare()
		wantRefusal(t, err, v1alpha1.ReasonValueInvalid, "128 KiB")
	}
}

func TestInvisibleBytesAreDeliveredWithAWarning(t *testing.T) {
	w := newWorkspace(t, declare("a", "", true)+declare("b", "map(string)", true)+declare("c", "list(string)", true))
	w.ephemeral("a", key("canary\n"))
	w.ephemeral("b", whole(map[string]string{"marked": "\uFEFFcanary", "clean": canary}))
	w.ephemeral("c", key("\uFEFF[\"canary\"]\r\n"))
	got, err := w.prepare()
	w.must(err)
	if len(got.Warnings) != 2 || got.Env["TF_VAR_a"].Reveal() != "canary\n" {
		t.Fatalf("got %+v", got)
	}
	for i, want := range []v1alpha1.Warning{
		{Reason: variables.WarningTrailingNewline, Message: `"a", from key "k"`},
		{Reason: variables.WarningByteOrderMark, Message: `"b", from key "marked"`},
	} {
		if w := got.Warnings[i]; w.Reason != want.Reason || !strings.Contains(w.Message, want.Message) || strings.Contains(w.Message, canary) {
			t.Errorf("got %+v, want %+v", w, want)
		}
	}
}

func TestTheRedactorMasksValuesAsTheyAreEncodedForTheEngine(t *testing.T) {
	const text = "canary \"${x}\" <🔑>\x01 canary"
	w := newWorkspace(t, declare("a", "map(string)", true)+declare("b", "", false))
	w.ephemeral("a", whole(map[string]string{"k": text}))
	w.valueFrom("b", key(text))
	got, err := w.prepare()
	w.must(err)
	shown := redact.New(w.in.Secrets()...).String(got.Env["TF_VAR_a"].Reveal() + " " + string(got.Values["b"]))
	if want := `{"k"="` + secret.Mask + `"} "` + secret.Mask + `"`; shown != want {
		t.Errorf("got %s, want %s", shown, want)
	}
}

func TestOnlyAnEmptyValueIsRefusedForASink(t *testing.T) {
	for _, value := range []inputs.Value{key(""), whole(nil), whole(map[string]string{"a": ""})} {
		wantRefusal(t, variables.RefuseEmpty("v", value, "probe_secret.it"), v1alpha1.ReasonValueInvalid, `"v"`, value.Origin, "probe_secret.it")
	}
	for _, value := range []inputs.Value{key(" "), whole(map[string]string{"a": "", "b": "x"})} {
		if err := variables.RefuseEmpty("v", value, "probe_secret.it"); err != nil {
			t.Error(err)
		}
	}
}

func TestTheEnvironmentMayNotDefeatAGuarantee(t *testing.T) {
	config := v1alpha1.Configuration{EphemeralVars: []v1alpha1.EphemeralVar{{Name: "password", VersionVariable: "revision"}}}
	refused := map[string]inputs.Value{
		"TF_VAR_other": key(canary), "BINARY": key("canary\x00"), "HUGE": key(strings.Repeat(canary, 22000)), "GODEBUG": plain("http2debug=2"),
	}
	for name := range strings.FieldsSeq(`TF_VAR_password TF_VAR_revision TF_CLI_ARGS TF_CLI_ARGS_plan TF_LOG TF_LOG_SDK_PROTO_DATA_DIR
		TF_TEMP_LOG_PATH TF_DATA_DIR TF_WORKSPACE TF_ENCRYPTION TF_REATTACH_PROVIDERS TMPDIR HOME OTEL_TRACES_EXPORTER`) {
		refused[name] = plain(canary)
	}
	for name, value := range refused {
		err := variables.CheckEnvironment(config, map[string]inputs.Value{name: value})
		wantRefusal(t, err, v1alpha1.ReasonEnvironmentRefused, name, value.Origin)
	}
	if err := variables.CheckEnvironment(config, map[string]inputs.Value{
		"TF_VAR_other": plain("x"), "AWS_SECRET_ACCESS_KEY": key(canary), "HOMEPAGE": plain("x"),
		"TF_CLI_CONFIG_FILE": plain("x"), "TF_TOKEN_example_com": key(canary), "GODEBUG": plain("netdns=go"),
	}); err != nil {
		t.Error(err)
	}
}
