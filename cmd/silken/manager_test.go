package main

import (
	"math"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/silken-operator/silken/controllers"
)

func TestAFlagForOneSettingWinsOverTheRunnerDefaults(t *testing.T) {
	var options controllers.Options
	err := runnerFlags{image: "flag", resources: `{"requests":{"cpu":"1"}}`, pullSecrets: []string{"flag"}, defaults: `{
		"resources": {"limits": {"cpu": "2"}}, "imagePullSecrets": [{"name": "json"}], "keepWarm": "5m", "labels": {"team": "a"},
		"providers": {"direct": true}, "engineMirrors": {"tofu": {"url": "https://example.com"}}}`}.fill(&options)
	if err != nil {
		t.Fatal(err)
	}
	got := options.Runner
	if got.Image != "flag" || got.Resources.Limits != nil || got.Resources.Requests.Cpu().Value() != 1 || len(got.ImagePullSecrets) != 1 || got.ImagePullSecrets[0].Name != "flag" {
		t.Errorf("the flags gave %+v", got)
	}
	if got.KeepWarm.Duration != 5*time.Minute || got.Labels["team"] != "a" || !options.Providers.Direct || options.EngineMirrors["tofu"].URL != "https://example.com" {
		t.Errorf("the JSON gave %+v", options)
	}
}

func TestBadRunnerDefaultsStopTheManager(t *testing.T) {
	for defaults, want := range map[string]string{
		`{"volumes": [{"name": "a", "hostPath": {"path": "/srv"}}]}`: `unknown field "hostPath"`,
		`{"volumes": [{"name": "disk", "emptyDir": {}}]}`:            `"disk" is taken`,
		`{"engineMirrors": {"opentofu": {}}}`:                        "use tofu or terraform",
	} {
		if err := (runnerFlags{defaults: defaults}).fill(&controllers.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", defaults, err, want)
		}
	}
}

func TestTheBallastTakesNothingFromAMemoryLimit(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))

	const limit = 200 << 20
	debug.SetMemoryLimit(limit)
	if ballast := int64(len(paceCollection())); debug.SetMemoryLimit(-1)-ballast != limit {
		t.Errorf("%d of the limit are left beside a ballast of %d, want %d", debug.SetMemoryLimit(-1)-ballast, ballast, limit)
	}
	debug.SetMemoryLimit(math.MaxInt64)
	if paceCollection(); debug.SetMemoryLimit(-1) != math.MaxInt64 {
		t.Errorf("no limit became one of %d", debug.SetMemoryLimit(-1))
	}
}
