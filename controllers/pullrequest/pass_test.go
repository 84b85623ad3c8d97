package pullrequest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/forge"
)

func parse(t *testing.T, text string) (ws *v1alpha1.Workspace) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &ws); err != nil {
		t.Fatal(err)
	}
	return ws
}

func TestAPullRequestTouchesTheModuleWhatItCallsAndItsVariableFiles(t *testing.T) {
	ws := parse(t, `{spec: {source: {path: envs/prod/}, varFiles: [../all.tfvars]}, status: {module: {paths: [vendor/lib/db]}}}`)
	for file, want := range map[string]bool{
		"envs/prod/main.tf": true, "envs/prod/files/a": true, "vendor/lib/db/a.tf": true, "envs/all.tfvars": true, "vendor/lib": true,
		"envs/prod2/main.tf": false, "vendor/lib/web/a.tf": false, "README.md": false,
	} {
		if touches(ws, []string{file}) != want {
			t.Errorf("%s touches it: %t", file, !want)
		}
	}
	if !touches(ws, nil) || touches(ws, []string{}) {
		t.Error("one with too many files to list must count, and one with none must not")
	}
}

type fork struct {
	forge.Repository
	head      string
	labelling int64
}

func (f *fork) LastLabelling(context.Context, int64, string) (int64, error) { return f.labelling, nil }
func (f *fork) Get(context.Context, int64) (forge.PullRequest, error) {
	return forge.PullRequest{Head: f.head}, nil
}

func TestALabelAllowsOnlyTheCommitThatItWasPutOn(t *testing.T) {
	// In a look, Silken has the forge's list as it is, and in a late one as it was at the look before. After a mute one, it cannot comment.
	for story, allowed := range map[string]bool{
		"look label look": true, "look look": false, "label look look": false, "look label push look look": false,
		"look label look push look look": false, "look label look push look label look": true, "label look push label late": false,
		"mute label look": false, "mute look label look": true,
	} {
		repository, item, listed := &fork{head: "a"}, v1alpha1.PullRequestProgress{}, forge.PullRequest{Foreign: true}
		for step := range strings.FieldsSeq(story) {
			switch step {
			case "push":
				repository.head += "a"
			case "label":
				repository.labelling++
				listed.Labels = []string{v1alpha1.PlanLabel}
			case "look", "mute":
				listed.Head = repository.head
				fallthrough
			default:
				if err := (&pass{repository: repository}).admit(t.Context(), &item, listed); err != nil {
					t.Fatal(err)
				}
				if step != "mute" {
					item.Told = "told"
				}
			}
		}
		if item.AwaitingLabel == allowed {
			t.Errorf("%s: allowed is %t", story, !allowed)
		}
	}
}

func TestAPlanNamesNoneOfTheCredentialsThatEnvFromReplaces(t *testing.T) {
	ws := parse(t, `spec:
  source: {git: {url: u}}
  serviceAccountName: private
  env: [{name: A, value: kept-1}, {name: B, valueFrom: {secretKeyRef: {name: private, key: k}}}]
  envFrom: [{secretRef: {name: private}}, {configMapRef: {name: kept-2}}]
  state: {s3: {secretRef: {name: private}}}
  writeOutputsToSecret: {name: private}
  runner:
    volumes: [{name: private, secret: {secretName: private}}, {name: kept-3, emptyDir: {}}]
    volumeMounts: [{name: private, mountPath: /a}]
  pullRequests: {forge: Gitea, secretRef: {name: forge}, envFrom: [{secretRef: {name: kept-4}}]}`)
	spec, err := yaml.Marshal(specFor(ws, forge.PullRequest{}).Configuration)
	if err != nil || strings.Contains(string(spec), "private") || strings.Count(string(spec), "kept-") != 4 {
		t.Errorf("the plan has (%v):\n%s", err, spec)
	}
}

// flooded cannot list the files of every seventh pull request.
type flooded struct{ forge.Repository }

func (flooded) Files(_ context.Context, request forge.PullRequest) ([]string, error) {
	if request.Number%7 == 0 {
		return nil, errors.New("too large")
	}
	return []string{"main.tf"}, nil
}

func TestNeitherAFloodOfForksNorOneThatCannotBeReadPushesAnotherOut(t *testing.T) {
	var open []forge.PullRequest
	for number := int64(200); number > 0; number-- {
		open = append(open, forge.PullRequest{Number: number, Foreign: number != 2})
	}
	p := &pass{repository: flooded{}, ws: parse(t, `status: {pullRequests: {items: [{number: 1}, {number: 7}]}}`)}
	found, err := p.relevant(t.Context(), open)
	if err == nil || len(found) != mostFollowed+1 || found[len(found)-3].Number != 7 || found[len(found)-2].Number != 2 || found[len(found)-1].Number != 1 {
		t.Errorf("found %v, and %v", found, err)
	}
}

func TestAPlansServiceAccountMustBeItsOwn(t *testing.T) {
	for account, want := range map[string]string{"own": "", "silken-app": "app", "deployer": "db", "reader": "db", "pr-silken-web": "web"} {
		ws := parse(t, `{metadata: {name: app}, spec: {pullRequests: {serviceAccountName: `+account+`}}}`)
		if got := sharer(ws, []v1alpha1.Workspace{
			*ws, *parse(t, `{metadata: {name: db}, spec: {serviceAccountName: deployer, pullRequests: {serviceAccountName: reader}}}`),
			*parse(t, `{metadata: {name: web}, spec: {pullRequests: {}}}`),
		}); got != want {
			t.Errorf("%s is shared with %q, want %q", account, got, want)
		}
	}
}
