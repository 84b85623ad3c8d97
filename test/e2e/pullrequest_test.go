//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitea"
)

const infra = " /repos/" + gitea.Owner + "/infra"

type forgeScene struct {
	*scene
	forge *gitea.Server
}

func (s forgeScene) open(user, head string) (number int) {
	s.Helper()
	var made struct{ Number int }
	s.forge.Do(user, "POST"+infra+"/pulls", gitea.Fields{"title": head, "head": head, "base": "main"}, &made)
	return made.Number
}

func (s forgeScene) comments(number int) (all []struct{ Body string }) {
	s.Helper()
	s.forge.Do(gitea.Owner, fmt.Sprintf("GET%s/issues/%d/comments", infra, number), nil, &all)
	return all
}

// says waits until a pull request has one comment, about a commit and with each fragment, and the commit has a status.
func (s forgeScene) says(number int, commit, state string, fragments ...string) (comment string) {
	s.Helper()
	s.until(func() string {
		var status struct{ State string }
		s.forge.Do(gitea.Owner, "GET"+infra+"/commits/"+commit+"/status", nil, &status)
		all := s.comments(number)
		for _, found := range all {
			comment = found.Body
			witnessText(inMessages, fmt.Sprint("comment on ", number), comment)
		}
		if len(all) != 1 || status.State != state || slices.ContainsFunc(append(fragments, commit[:12]), func(part string) bool { return !strings.Contains(comment, part) }) {
			return fmt.Sprintf("the status is %q and the comments are %v, want %s and %q; Silken has %+v", status.State, all, state, fragments, s.get("app").Status.PullRequests)
		}
		return ""
	})
	return comment
}

func (s forgeScene) plansKept(want int) {
	s.Helper()
	s.until(func() string {
		var list v1alpha1.RunList
		s.must(bed.kube.List(s.Context(), &list, client.InNamespace(s.namespace)))
		if kept := slices.DeleteFunc(list.Items, func(run v1alpha1.Run) bool { return run.Spec.Type != v1alpha1.RunPullRequest }); len(kept) != want {
			return fmt.Sprintf("there are %d plans of pull requests, want %d", len(kept), want)
		}
		return ""
	})
}

func TestPullRequestsOnGiteaArePlannedFromOpeningToMergeAndAForksOnlyOnceLabelled(t *testing.T) {
	s := forgeScene{scene: newScene(t)}
	s.forge = gitea.Start(t, bed.ip)
	forge, owner := s.forge, gitea.Owner
	var token struct{ SHA1 string }
	forge.Do(owner, "POST /users/"+owner+"/tokens", gitea.Fields{"name": "silken", "scopes": []string{"write:repository", "write:issue", "read:user"}}, &token)
	forge.Do(owner, "POST /user/repos", gitea.Fields{"name": "infra", "auto_init": true, "default_branch": "main"}, nil)
	const root, called = "prod/main.tf", "modules/thing/main.tf"
	rootModule := providerFile + oneSink + `module "thing" { source = "../modules/thing" }` + "\n"
	forge.Commit(owner, "main", "main", map[string]string{root: rootModule, called: providerFile + labelled("first")})

	s.putSecret("forge", map[string]string{"token": watchFor(token.SHA1)})
	s.putSecret("plans", s.secretData("aws"))
	// This alone may be in the Secret that a plan is given.
	s.watchForOutside(s.secretData("plans")["AWS_SECRET_ACCESS_KEY"], `app-pr\d+-\w+-inputs`)
	s.putSecret("aws", map[string]string{"POWERFUL": canary()})
	password, ws := s.newPassword(), s.workspace("app", "", passwordVar())
	ws.Spec.Source = v1alpha1.Source{Git: &v1alpha1.GitSource{URL: forge.URL + "/" + owner + "/infra.git"}, Path: "prod", Interval: &metav1.Duration{Duration: 2 * time.Second}}
	ws.Spec.PullRequests = &v1alpha1.PullRequests{
		Forge: v1alpha1.ForgeGitea, SecretRef: v1alpha1.LocalReference{Name: "forge"}, Forks: v1alpha1.ForksLabelled,
		EnvFrom: []v1alpha1.EnvFromSource{{SecretRef: &v1alpha1.EnvReference{LocalReference: v1alpha1.LocalReference{Name: "plans"}}}},
	}
	s.create(&v1alpha1.PlanPolicy{ObjectMeta: s.meta("keep"), Spec: v1alpha1.PlanPolicySpec{
		Rules: []v1alpha1.PolicyRule{{Name: "things", Expression: "changes.exists(c, 'delete' in c.actions)"}},
	}}, ws)
	s.ready("app")
	state := s.object(defaultBucket, s.stateKey("app"))

	forge.Commit(owner, "main", "docs", map[string]string{"docs/a.md": "a"})
	unrelated := s.open(owner, "docs")
	commit := forge.Commit(owner, "main", "work", map[string]string{called: providerFile})
	number := s.open(owner, "work")
	s.says(number, commit, "failure", "1 to destroy", "**Destroyed or replaced**\n\n- `module.thing.probe_secret.thing`", "**Denied**: `PlanPolicy/keep, rule things`")

	// Its plan succeeds only if it has neither the password nor the Workspace's credentials, and its apply only if that has both.
	commit = forge.Commit(owner, "work", "work", map[string]string{called: providerFile + labelled("``` @acme"), root: rootModule + `
locals { powerful = strcontains(file("/proc/self/environ"), "POWERFUL=") }
resource "probe_secret" "copy" {
  name             = "copy"
  value_wo         = var.password
  value_wo_version = 1
}
resource "probe_secret" "stored" {
  name  = "stored"
  value = "in state"
  lifecycle {
    precondition {
      condition     = startswith(var.password, "Stand-in") != local.powerful
      error_message = "It has one and not the other."
    }
  }
}
output "credentials" { value = local.powerful ? "has them" : "has none" }`})
	comment := s.says(number, commit, "success", "2 to add, 1 to change", "`var.password` to `probe_secret.copy.value_wo`", "in state**\n\n- `probe_secret.stored.value`", `"has none"`, "````diff")
	var rendered strings.Builder
	forge.Do(owner, "POST /markdown", gitea.Fields{"text": comment, "mode": "comment", "context": owner + "/infra"}, &rendered)
	if html := rendered.String(); !strings.Contains(html, "@acme") || strings.Contains(html, "<a ") {
		t.Errorf("the module's text has become a link:\n%s", html)
	}
	s.plansKept(1)

	forge.AddUser("stranger")
	forge.Do("stranger", "POST"+infra+"/forks", gitea.Fields{}, nil)
	var label struct{ ID int }
	forge.Do(owner, "POST"+infra+"/labels", gitea.Fields{"name": v1alpha1.PlanLabel, "color": "#ffffff"}, &label)
	foreign := forge.Commit("stranger", "main", "idea", map[string]string{called: providerFile + labelled("foreign")})
	fork := s.open("stranger", "stranger:idea")
	s.says(fork, foreign, "pending", "put the label")
	s.plansKept(1)
	forge.Do(owner, fmt.Sprintf("POST%s/issues/%d/labels", infra, fork), gitea.Fields{"labels": []int{label.ID}}, nil)
	s.says(fork, foreign, "success", `"foreign"`)
	foreign = forge.Commit("stranger", "idea", "idea", map[string]string{called: providerFile + labelled("sly")})
	s.says(fork, foreign, "pending", "put the label")
	s.plansKept(1)
	forge.Do(owner, fmt.Sprintf("PATCH%s/pulls/%d", infra, fork), gitea.Fields{"state": "closed"}, nil)

	s.holds("thing", "label", "first")
	if s.object(defaultBucket, s.stateKey("app")) != state || s.probe.Exists("copy") || len(s.comments(unrelated)) > 0 || s.get("app").Status.LastRun.Number != 1 {
		t.Error("a plan has written something or counts as a Run of the Workspace's, or one that touches no module has a comment")
	}
	s.until(func() string {
		// Gitea refuses until it has found that the branches do not conflict.
		if err := forge.Try(owner, fmt.Sprintf("POST%s/pulls/%d/merge", infra, number), gitea.Fields{"do": "squash"}, nil); err != nil {
			return err.Error()
		}
		return ""
	})
	s.says(number, commit, "success", "**Merged and applied**, by Run `app-2`")
	s.holds("copy", "value_wo", password)
	s.plansKept(0)
}
