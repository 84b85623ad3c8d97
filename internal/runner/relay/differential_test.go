//go:build integration

package relay_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// twinName stands, in a module, for a word that keeps one twin's objects apart from the other's.
const twinName = "TWIN"

// chance matches what differs between any two applies: generated ids and passwords.
var chance = regexp.MustCompile(`\b[A-Z2-7]{26}\b|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|terraform-\d+|:secret:[\w-]+|\b[A-Za-z0-9]{32}\b|\$2a\$[^"]+`)

// snapshots matches the state's own serial. Terraform raises it for each snapshot that it saves during an apply,
// and resources that end together share one, so it differs between two applies of the engine alone.
var snapshots = regexp.MustCompile(`(?m)^  "serial": \d+,$`)

// outcome is all that a person can see of one plan and its apply.
type outcome struct {
	Plan, Text, State string
	Writes            map[string][]string
}

func (w *workingCopy) planAndApply(session *tofu.Session, name string) outcome {
	w.t.Helper()
	ctx := w.t.Context()
	w.Expect(session.Plan(ctx, tofu.Scope{}, "plan")).To(gomega.Succeed())
	plan, err := session.Review(ctx, "plan")
	w.Expect(err).To(gomega.Succeed())
	text, err := session.Describe(ctx, "plan")
	w.Expect(err).To(gomega.Succeed())
	_, err = session.Apply(ctx, tofu.Scope{}, "plan", nil)
	w.Expect(err).To(gomega.Succeed())
	shown, err := json.MarshalIndent(plan, "", " ")
	w.Expect(err).To(gomega.Succeed())
	same := func(text []byte) string {
		return chance.ReplaceAllString(strings.ReplaceAll(string(text), name, twinName), "chance")
	}
	found := outcome{same(shown), same(text), same(w.state().Raw), map[string][]string{}}
	if session.Engine.Name == tofu.Terraform {
		found.State = snapshots.ReplaceAllString(found.State, "")
	}
	for _, event := range w.server.Events() {
		var writes []string
		for _, write := range w.server.Writes(event.Name) {
			writes = append(writes, same(fmt.Append(nil, write)))
		}
		found.Writes[event.Name] = writes
	}
	return found
}

// expectNoDifference takes two copies through the versions of a module: one with the engine alone, and one with the
// relay, which has learned the schemas in an earlier Run.
func expectNoDifference(t *testing.T, engine string, versions ...string) {
	t.Helper()
	names := [2]string{"t" + strings.ToLower(rand.Text()[:12]), "t" + strings.ToLower(rand.Text()[:12])}
	var twins [2]*workingCopy
	for i, name := range names {
		var env []string
		for _, variable := range regexp.MustCompile(`variable "(\w+)"`).FindAllStringSubmatch(versions[0], -1) {
			env = append(env, "TF_VAR_"+variable[1]+"="+name)
		}
		twins[i] = newWorkingCopy(t, engine, strings.ReplaceAll(versions[0], twinName, name), env...)
	}
	plain, fast := twins[0], twins[1]
	for step, version := range versions {
		plain.write(strings.ReplaceAll(version, twinName, names[0]))
		fast.write(strings.ReplaceAll(version, twinName, names[1]))
		want := plain.planAndApply(plain.direct(), names[0])
		fast.learn()
		learned := fast.kept
		session, through, end := fast.relayed(true)
		through.StartAhead(2)
		got := fast.planAndApply(session, names[1])
		end()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("version %d differs with the relay (-without +with):\n%s\n%s", step, diff, version)
		}
		if len(learned) == 0 || &learned[0] != &fast.kept[0] {
			t.Fatalf("version %d was not served from the kept schemas", step)
		}
	}
}

const everyWayToNameAType = `
terraform {
  required_providers {
    probe  = { source = "silken.test/silken/probe" }
    random = { source = "registry.opentofu.org/hashicorp/random" }
  }
}
provider "probe" {
  token = "first"
}
provider "probe" {
  alias = "other"
  token = "second"
}
resource "probe_secret" "kept" {
  name             = provider::probe::upper("kept")
  value_wo         = ephemeral.probe_lease.l.echo
  value_wo_version = 1
}
ephemeral "probe_lease" "l" {
  name  = "lease"
  input = "fixed"
}
`

func TestTheTestModulesHaveTheSamePlansAndStatesWithAndWithoutTheRelay(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{tofu.OpenTofu, tofu.Terraform} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			// The random provider speaks version 5 of the protocol, and the probe version 6.
			expectNoDifference(t, engine, everyWayToNameAType+`
resource "probe_role" "orphaned" {
  provider = probe.other
  name     = "orphaned"
}
resource "probe_map" "moved" { name = "moved" }
resource "probe_bare" "forgotten" { name = "forgotten" }
resource "random_shuffle" "orphaned" {
  input = ["a", "b", "c"]
  seed  = "fixed"
}`, everyWayToNameAType+`
moved {
  from = probe_map.moved
  to   = probe_map.undeclared
}
moved {
  from = probe_odd.never
  to   = probe_odd.either
}
removed {
  from = probe_bare.forgotten
  lifecycle { destroy = false }
}
import {
  to = random_integer.imported
  id = "7,1,9"
}
resource "random_integer" "imported" {
  min = 1
  max = 9
}`)
		})
	}
}

func TestTheExamplesHaveTheSamePlansAndStatesWithAndWithoutTheRelay(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../../examples/*.yaml")
	var compared int
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			var ws v1alpha1.Workspace
			if yaml.Unmarshal([]byte(document), &ws) != nil || !strings.Contains(ws.Spec.Source.Inline["main.tf"], "required_providers") {
				continue
			}
			compared++
			module := regexp.MustCompile(`(\sname += ")`).ReplaceAllString(ws.Spec.Source.Inline["main.tf"], "${1}"+twinName)
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				expectNoDifference(t, tofu.OpenTofu, strings.Replace(module, `backend "pg" {}`, "", 1))
			})
		}
	}
	if compared < 5 {
		t.Errorf("found %d examples with a provider", compared)
	}
}

// generated is a version of a module whose resources come, go, move and change at random.
func generated(random *mathrand.Rand, version int) string {
	module := requireProbe + "provider \"probe\" {}\nprovider \"probe\" { alias = \"other\" }\n"
	for i, kind := range []string{"secret", "sloppy", "replaced", "rising", "window", "role", "map", "odd", "bare", "nested"} {
		if random.IntN(3) == 0 {
			continue
		}
		body := fmt.Sprintf("name = \"%s\"\nlabel = %s\n", kind, []string{`"a"`, `provider::probe::upper("b")`, "null"}[random.IntN(3)])
		if i < 4 {
			body += fmt.Sprintf("value_wo = \"v%d\"\nvalue_wo_version = %d\n", version, 1+version*(i%2))
		}
		if i%2 == 0 {
			body += "provider = probe.other\n"
		}
		module += fmt.Sprintf("resource \"probe_%s\" \"v%d\" {\n%s}\n", kind, version, body)
		if version > 0 {
			module += fmt.Sprintf("moved {\nfrom = probe_%[1]s.v%[2]d\nto = probe_%[1]s.v%[3]d\n}\n", kind, version-1, version)
		}
	}
	return module
}

func TestGeneratedModulesHaveTheSamePlansAndStatesWithAndWithoutTheRelay(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := mathrand.New(mathrand.NewPCG(seed, 0))
			expectNoDifference(t, tofu.OpenTofu, generated(random, 0), generated(random, 1), generated(random, 2))
		})
	}
}
