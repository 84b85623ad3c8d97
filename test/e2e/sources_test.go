//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/registry"
)

// fluxKind stands in for Flux's GitRepository, whose status the test writes.
const fluxKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gitrepositories.source.toolkit.fluxcd.io}
spec:
  group: source.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: GitRepository, plural: gitrepositories}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// saying is a module that needs no provider, and has one output.
func saying(word string) map[string]string {
	return map[string]string{"main.tf": fmt.Sprintf(`output "word" { value = %q }`, word)}
}

// createFromSource creates Workspace "app", which looks at its source every second.
func (s *scene) createFromSource(source v1alpha1.Source) {
	s.Helper()
	ws := s.workspace("app", "")
	source.Interval = &metav1.Duration{Duration: time.Second}
	ws.Spec.Source, ws.Spec.WriteOutputsToSecret = source, &v1alpha1.OutputSecret{LocalReference: v1alpha1.LocalReference{Name: "outputs"}}
	s.create(ws)
}

// saysAt waits until "app" has applied a revision, and checks its output.
func (s *scene) saysAt(revision, word string) {
	s.Helper()
	s.await("app", "ready at "+revision, func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && ws.Status.LastAppliedRevision == revision
	})
	s.hasData("outputs", map[string]string{"word": word})
}

func TestAnOCITagIsFollowedInARealRegistry(t *testing.T) {
	s := newScene(t)
	password := canary()
	server := registry.StartReal(t, bed.ip, "deploy", password)
	s.putSecret("registry", map[string]string{"username": "deploy", "password": password})
	s.createFromSource(v1alpha1.Source{OCI: &v1alpha1.OCISource{URL: server.URL, Ref: "stable", Insecure: true, SecretRef: &v1alpha1.LocalReference{Name: "registry"}}})
	s.failing("app", v1alpha1.ReasonRefNotFound, `tag "stable"`, server.URL)
	s.saysAt(server.Push("stable", registry.TarGz(t, saying("first"))), "first")
	s.saysAt(server.Push("stable", registry.Zip(t, saying("second"))), "second")
	s.hasHistory("Apply Change Succeeded", "Apply Change Succeeded")
}

func TestASubmoduleAnLFSFileAndARegistryModuleAllComeWithTheRepositorysToken(t *testing.T) {
	s := newScene(t)
	repo, token := gitserver.StartTLS(t, bed.ip), canary()
	repo.RequireBearerToken(token)
	repo.Commit("published", saying("registry"))
	for path, answer := range map[string]string{
		"/.well-known/terraform.json": `{"modules.v1": "/modules/"}`, "/modules/acme/m/null/versions": `{"modules": [{"versions": [{"version": "1.0.0"}]}]}`,
		"/modules/acme/m/null/1.0.0/download": fmt.Sprintf(`{"location": "git::%s?ref=published"}`, repo.URL),
	} {
		repo.Mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, answer)
		})
	}
	repo.Commit("main", map[string]string{".gitattributes": gitserver.LFSAttributes, "word.bin": repo.StoreLarge("large"), "main.tf": fmt.Sprintf(`
module "near" { source = "./shared" }
module "far" { source = "%s/acme/m/null" }
output "word" { value = "${module.near.word} ${file("word.bin")} ${module.far.word}" }`, strings.Split(repo.URL, "/")[2])})
	commit := repo.Submodule("main", "shared", "../repo.git", repo.Commit("shared", saying("submodule")))
	s.putSecret("git", map[string]string{"bearerToken": token, "ca.crt": repo.CA})
	s.createFromSource(v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, SecretRef: &v1alpha1.LocalReference{Name: "git"}, RecurseSubmodules: true, LFS: true}})
	s.saysAt(commit, "submodule large registry")
}

func checkOCIExample(s *scene, manifest string) {
	server, password := registry.StartTLS(s.T, bed.ip), canary()
	server.RequireLogin("deploy", password)
	server.Push("nested", registry.Zip(s.T, saying("a")))
	digest := server.Push("1.4.0", registry.Zip(s.T, map[string]string{"main.tf": fmt.Sprintf(`
variable "region" { type = string }
module "zone" { source = "%s?tag=nested" }
output "zone" { value = "${var.region}-${module.zone.word}" }`, server.URL)}))
	server.Push("1.4.0", registry.Zip(s.T, saying("the tag has moved")))
	s.kubectl("", "create", "secret", "docker-registry", "registry", "--docker-server="+server.Host, "--docker-username=deploy", "--docker-password="+password)
	s.putSecret("registry", map[string]string{"ca.crt": server.CA})

	ours := strings.NewReplacer("oci://registry.example.com/acme/network", server.URL, "sha256:"+strings.Repeat("0", 64), digest)
	s.kubectl(ours.Replace(manifest), "apply", "--filename=-")
	if applied := s.ready("network").Status.LastAppliedRevision; applied != digest {
		s.Errorf("the applied revision is %q, want %q", applied, digest)
	}
	s.hasData("network-outputs", map[string]string{"zone": "north-a"})
}

func TestAFluxArtifactIsAppliedOnlyIfItsDigestMatchesAndOutlivesItsSource(t *testing.T) {
	s := newScene(t)
	s.kubectl(fluxKind, "apply", "--filename=-")
	s.kubectl(fluxKind, "wait", "--for=condition=Established", "--filename=-")
	server, archive := registry.Start(t, bed.ip), registry.TarGz(t, map[string]string{
		"prod/main.tf":   providerFile + oneSink + "module \"shared\" { source = \"../shared\" }\noutput \"word\" { value = module.shared.word }",
		"shared/main.tf": saying("from Flux")["main.tf"],
	})
	var dropped atomic.Bool
	server.Mux.HandleFunc("/artifact.tar.gz", func(w http.ResponseWriter, request *http.Request) {
		if dropped.Load() {
			http.NotFound(w, request)
			return
		}
		archive.ServeHTTP(w, request)
	})
	const revision = "main@sha1:0123456789abcdef0123456789abcdef01234567"
	const repository = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: infra}\n"
	publish := func(digest string) {
		status := fmt.Sprintf("status: {artifact: {url: 'http://%s/artifact.tar.gz', revision: %q, digest: %q}}", server.Host, revision, digest)
		s.kubectl(repository+status, "apply", "--filename=-")
	}

	s.createFromSource(v1alpha1.Source{Path: "prod", FluxRef: &v1alpha1.FluxReference{Kind: "GitRepository", LocalReference: v1alpha1.LocalReference{Name: "infra"}}})
	s.newPassword()
	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.EphemeralVars, ws.Spec.DeletionPolicy = []v1alpha1.EphemeralVar{passwordVar()}, v1alpha1.DeletionDestroy
		// A warm pod would have the files already.
		ws.Spec.Runner = noWaiting()
	})
	s.failing("app", v1alpha1.ReasonSourceUnavailable, "GitRepository infra", "does not exist")
	s.kubectl(repository, "apply", "--filename=-")
	s.failing("app", v1alpha1.ReasonSourceUnavailable, "no artifact yet")

	wrong := registry.TarGz(t, saying("something else")).Digest()
	publish(wrong)
	s.failing("app", v1alpha1.ReasonSourceInvalid, "does not match its digest "+wrong)
	kept := s.stateKey("app") + ".silken.tar.gz"
	if s.inBucket(s.stateKey("app")) || s.inBucket(kept) {
		t.Error("an artifact with the wrong digest was applied or kept")
	}
	publish(archive.Digest())
	s.saysAt(revision, "from Flux")
	s.hasTags(kept, "app", nil)

	dropped.Store(true)
	s.kubectl(repository, "delete", "--filename=-")
	s.failing("app", v1alpha1.ReasonSourceUnavailable, "does not exist")
	password := s.newPassword()
	ws := s.rotationEnded("app", v1alpha1.ReasonSucceeded)
	s.holds("db", "value_wo", password)
	s.must(bed.kube.Delete(t.Context(), ws))
	s.gone(ws)
	if s.probe.Exists("db") || s.inBucket(kept) {
		t.Error("the resource or the kept artifact outlived the destroy")
	}
}

func TestAnEditOfAConfigMapSourceIsApplied(t *testing.T) {
	s := newScene(t)
	module := &corev1.ConfigMap{ObjectMeta: s.meta("module"), Data: saying("first")}
	s.create(module)
	s.createFromSource(v1alpha1.Source{ConfigMapRef: &v1alpha1.LocalReference{Name: "module"}})
	first := s.ready("app")
	s.hasData("outputs", map[string]string{"word": "first"})

	s.must(bed.kube.Get(t.Context(), s.key("module"), module))
	module.Data = saying("second")
	s.must(bed.kube.Update(t.Context(), module))
	s.afterRun(first)
	s.hasData("outputs", map[string]string{"word": "second"})
}

func TestGitOverSSHChecksTheHostAndFetchesANestedModuleAsAnyUser(t *testing.T) {
	s := newScene(t)
	root, nested := gitserver.Start(t, bed.ip), saying("over SSH")
	access, stranger := root.ServeSSH(), root.ServeSSH()
	root.Commit("nested", nested)
	commit := root.Commit("main", map[string]string{
		"main.tf": fmt.Sprintf("module \"m\" { source = \"git::%s?ref=nested\" }\noutput \"word\" { value = module.m.word }", access.URL),
	})
	address, _, _ := strings.Cut(access.KnownHosts, " ")
	_, otherKey, _ := strings.Cut(stranger.KnownHosts, " ")
	s.putSecret("git", map[string]string{"identity": watchFor(access.Identity), "known_hosts": address + " " + otherKey})
	s.createFromSource(v1alpha1.Source{Git: &v1alpha1.GitSource{URL: access.URL, SecretRef: &v1alpha1.LocalReference{Name: "git"}}})
	s.failing("app", v1alpha1.ReasonSourceUnavailable, "known_hosts")

	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Runner = &v1alpha1.Runner{RunAsUser: 1000650000} })
	s.putSecret("git", map[string]string{"known_hosts": access.KnownHosts})
	s.saysAt(commit, "over SSH")
	if user := *s.onlyPod().Spec.SecurityContext.RunAsUser; user != 1000650000 {
		t.Errorf("the runner was user %d", user)
	}
}

// Only the nested module needs the provider, so the lock file's refusal shows that it was downloaded.
func TestALockFileGuardsTheProviderOfANestedModuleFetchedByAGitHubApp(t *testing.T) {
	s := newScene(t)
	repo := gitserver.StartTLS(t, bed.ip)
	app := repo.RequireApp()
	watchFor(app.Token)
	repo.Commit("nested", map[string]string{"main.tf": providerFile + labelled("never")})
	repo.Commit("main", map[string]string{
		"main.tf": fmt.Sprintf(`module "m" { source = "git::%s?ref=nested" }`, repo.URL),
		".terraform.lock.hcl": fmt.Sprintf(`provider "silken.test/silken/probe" {
  version = "1.0.0"
  hashes  = ["h1:%s="]
}`, strings.Repeat("A", 43)),
	})
	s.putSecret("git", app.Secret)
	s.createFromSource(v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, SecretRef: &v1alpha1.LocalReference{Name: "git"}}})
	s.failing("app", v1alpha1.ReasonInitFailed, "silken.test/silken/probe", "checksums")
	s.holds("thing", "label", "")
}
