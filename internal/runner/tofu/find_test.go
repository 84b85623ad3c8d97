package tofu_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	goversion "github.com/hashicorp/go-version"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/tofu"
	"github.com/silken-operator/silken/test/releases"
)

var engines = []string{tofu.OpenTofu, tofu.Terraform}

// program is enough of an engine to tell its version.
func program(version string) []byte {
	return fmt.Appendf(nil, "#!/bin/sh\necho '{\"terraform_version\": \"%s\"}'\n", version)
}

// inImage leaves nothing on PATH but this engine, and returns its path.
func inImage(t *testing.T, engine, version string) string {
	path := filepath.Join(t.TempDir(), engine)
	t.Setenv("PATH", filepath.Dir(path))
	if err := os.WriteFile(path, program(version), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func mirrorOf(t *testing.T, engine string, versions ...string) *releases.Mirror {
	mirror := releases.Start(t, "127.0.0.1")
	for _, version := range versions {
		mirror.Add(engine, version, program(version))
	}
	return mirror
}

func wantUnsuitable(t *testing.T, err error, permanent bool, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("succeeded, want a failure with %q", text)
	}
	if got, _ := failure.As(err); got.Reason != v1alpha1.ReasonEngineUnsuitable || got.Permanent != permanent || !strings.Contains(got.Message, text) {
		t.Errorf("got %+v, want %q", *got, text)
	}
}

func TestTheImagesEngineIsUsedWhereItFits(t *testing.T) {
	for _, engine := range engines {
		path, mirror := inImage(t, engine, "1.11.5"), mirrorOf(t, engine, "1.11.9")
		for _, constraint := range []string{"", "1.11.5", "v1.11.5", "~> 1.11", ">= 1.6, < 2"} {
			found, err := tofu.Find(t.Context(), &v1alpha1.Engine{Name: engine, Version: constraint, Mirror: mirror.Spec()}, t.TempDir())
			if err != nil || found.Name != engine || found.Path != path || found.Version.String() != "1.11.5" || mirror.Requests() > 0 {
				t.Errorf("%s %q gave %+v, %v, after %d requests", engine, constraint, found, err, mirror.Requests())
			}
		}
	}
	path := inImage(t, tofu.OpenTofu, "1.12.0")
	if found, err := tofu.Find(t.Context(), nil, ""); err != nil || found.Name != tofu.OpenTofu || found.Path != path {
		t.Errorf("no spec gave %+v, %v", found, err)
	}
}

func TestTheVersionThatTheDockerfileNotesServesOnlyThatProgram(t *testing.T) {
	dockerfile, err := os.ReadFile("../../../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	step := regexp.MustCompile(`RUN cd /usr/local/bin && (.*)`).FindSubmatch(dockerfile)
	if step == nil {
		t.Fatal("the Dockerfile notes no version")
	}
	note := exec.CommandContext(t.Context(), "sh", "-c", string(step[1]))
	note.Env = os.Environ()
	path := inImage(t, tofu.OpenTofu, "1.11.5")
	note.Dir = filepath.Dir(path)
	install := func(version string) {
		script := string(program(version)) + `printf x >>"$0.starts"` + strings.Repeat("\n", 100<<10)
		if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	want := func(version, starts string) {
		t.Helper()
		found, err := tofu.Find(t.Context(), nil, "")
		if got, _ := os.ReadFile(path + ".starts"); err != nil || found.Version.String() != version || string(got) != starts {
			t.Errorf("got %+v, %v, after the starts %q; want %s after %q", found, err, got, version, starts)
		}
	}
	install("1.11.5")
	if out, err := note.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	want("1.11.5", "x")
	install("1.12.0")
	want("1.12.0", "xx")
}

func TestTheNewestReleaseThatFitsIsInstalled(t *testing.T) {
	for _, engine := range engines {
		inImage(t, engine, "1.9.1")
		mirror := mirrorOf(t, engine, "1.11.2", "1.11.10", "1.13.0-rc1", "1.12.1", "1.10.7")
		cases := map[string]string{
			"1.11.2": "1.11.2", "~> 1.11.0": "1.11.10", ">= 1.6": "1.12.1", "!= 1.12.1": "1.11.10", "1.13.0-rc1": "1.13.0-rc1",
		}
		if engine == tofu.Terraform {
			cases[""] = "1.12.1"
		}
		for constraint, want := range cases {
			dir, spec := filepath.Join(t.TempDir(), "engine"), &v1alpha1.Engine{Name: engine, Version: constraint, Mirror: mirror.Spec()}
			spec.Mirror.PublicKey = "\uFEFF" + strings.ReplaceAll(spec.Mirror.PublicKey, "\n", "\r\n")
			found, err := tofu.Find(t.Context(), spec, dir)
			if err != nil {
				t.Fatalf("%s %q: %v", engine, constraint, err)
			}
			installed, _ := os.ReadFile(filepath.Join(dir, engine))
			if found.Name != engine || found.Path != filepath.Join(dir, engine) || found.Version.String() != want || string(installed) != string(program(want)) {
				t.Errorf("%s %q gave %+v with %q, want %s", engine, constraint, found, installed, want)
			}
		}
	}
}

func TestWhatNoDownloadCouldMendIsRefusedWithoutOne(t *testing.T) {
	inImage(t, tofu.OpenTofu, "1.9.1")
	mirror := mirrorOf(t, tofu.OpenTofu, "1.9.1", "1.11.0")
	for constraint, want := range map[string]string{
		"": "has OpenTofu 1.9.1", "latest": "not a version", "1.9.1": "no such release", "~> 1.10.0": "no such release",
		"< 1.11": "no such release", "1.11.0-rc1": "no such release", "> 1.12, < 1.12.1": "no such release", "<= 1.11.0, != 1.11.0": "no such release",
	} {
		_, err := tofu.Find(t.Context(), &v1alpha1.Engine{Version: constraint, Mirror: mirror.Spec()}, t.TempDir())
		wantUnsuitable(t, err, true, want)
	}
	if mirror.Requests() > 0 {
		t.Errorf("the mirror had %d requests", mirror.Requests())
	}
	for _, constraint := range []string{">= 99", "> 1.11.0, != 1.11.1, < 1.11.3"} {
		_, err := tofu.Find(t.Context(), &v1alpha1.Engine{Version: constraint, Mirror: mirror.Spec()}, t.TempDir())
		wantUnsuitable(t, err, true, "no release of OpenTofu")
	}
}

func TestAReleaseThatCannotBeTrustedIsNotInstalled(t *testing.T) {
	inImage(t, "other", "1.12.0")
	for _, engine := range engines {
		for name, test := range map[string]struct {
			spoil func(mirror *releases.Mirror, archive string, spec *v1alpha1.EngineMirror)
			want  string
		}{
			"another's signature": {func(_ *releases.Mirror, _ string, spec *v1alpha1.EngineMirror) {
				spec.PublicKey = mirrorOf(t, engine).Spec().PublicKey
			}, "signature"},
			"not the makers' signature": {func(_ *releases.Mirror, _ string, spec *v1alpha1.EngineMirror) { spec.PublicKey = "" }, "signature"},
			"no key at all":             {func(_ *releases.Mirror, _ string, spec *v1alpha1.EngineMirror) { spec.PublicKey = "text" }, "engine.mirror.publicKey"},
			"a changed archive": {func(mirror *releases.Mirror, archive string, _ *v1alpha1.EngineMirror) {
				mirror.Put(archive, program("1.12.0"))
			}, "checksum"},
			"a missing archive": {func(mirror *releases.Mirror, archive string, _ *v1alpha1.EngineMirror) { mirror.Put(archive, nil) }, "404 Not Found"},
			"a wrong URL":       {func(_ *releases.Mirror, _ string, spec *v1alpha1.EngineMirror) { spec.URL += "{{else" }, ".json: 404"},
		} {
			t.Run(engine+"/"+name, func(t *testing.T) {
				mirror, dir := mirrorOf(t, engine), t.TempDir()
				spec := &v1alpha1.Engine{Name: engine, Version: "1.12.0", Mirror: mirror.Spec()}
				test.spoil(mirror, mirror.Add(engine, "1.12.0", program("1.12.0")), spec.Mirror)
				_, err := tofu.Find(t.Context(), spec, dir)
				wantUnsuitable(t, err, test.want == "engine.mirror.publicKey", test.want)
				if left, _ := os.ReadDir(dir); len(left) > 0 {
					t.Errorf("%v was installed", left)
				}
			})
		}
	}
}

func TestTerraformTakesVariablesInEveryCommandOnlyFromVersion115(t *testing.T) {
	for _, test := range []struct {
		name, version string
		want          bool
	}{{tofu.OpenTofu, "1.11.0", true}, {tofu.Terraform, "1.14.9", false}, {tofu.Terraform, "1.15.0-rc1", true}, {tofu.Terraform, "1.15.5", true}} {
		engine := tofu.Engine{Name: test.name, Version: goversion.Must(goversion.NewVersion(test.version))}
		if engine.TakesVariables("state pull") != test.want || !engine.TakesVariables("plan") || !engine.TakesVariables("apply") {
			t.Errorf("%+v does not hold", test)
		}
	}
}

func TestAMirrorsIndexIsNotTrusted(t *testing.T) {
	inImage(t, "other", "1.12.0")
	mirror := mirrorOf(t, tofu.OpenTofu)
	for _, engine := range engines {
		mirror.Add(engine, "1.12.0", program("1.11.0"))
		_, err := tofu.Find(t.Context(), &v1alpha1.Engine{Name: engine, Version: "1.12.0", Mirror: mirror.Spec()}, t.TempDir())
		wantUnsuitable(t, err, false, "is version 1.11.0")
	}
	mirror.Add(tofu.OpenTofu, "nightly", program("1.12.0"))
	_, err := tofu.Find(t.Context(), &v1alpha1.Engine{Version: "1.12.0", Mirror: mirror.Spec()}, t.TempDir())
	wantUnsuitable(t, err, false, "invalid version: nightly")
}
