//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/probe"
)

// Without a logger, a client that is made late in the suite prints a stack trace.
func init() { ctrllog.SetLogger(logr.Discard()) }

// asPod returns a client with the token that the kubelet gives a pod: its ServiceAccount's, bound to it.
func (s *scene) asPod(key client.ObjectKey) client.Client {
	s.Helper()
	var pod corev1.Pod
	s.must(bed.kube.Get(s.Context(), key, &pod))
	account := &corev1.ServiceAccount{}
	account.Namespace, account.Name = pod.Namespace, pod.Spec.ServiceAccountName
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	s.must(bed.kube.SubResource("token").Create(s.Context(), account, request))
	config := rest.AnonymousClientConfig(bed.config)
	config.BearerToken = request.Status.Token
	api, err := client.New(config, client.Options{Scheme: bed.kube.Scheme(), Mapper: bed.kube.RESTMapper()})
	s.must(err)
	return api
}

func TestARunnersTokenReachesItsOwnInputsAndNothingElse(t *testing.T) {
	s, ctx := newScene(t), t.Context()
	s.newPassword()
	s.putSecret("neighbour", map[string]string{"password": canary()})
	own, neighbours := s.probe.Hold(probe.Create, "db"), s.probe.Hold(probe.Create, "theirs")
	s.create(s.workspace("app", oneSink, passwordVar()),
		s.workspace("other", strings.ReplaceAll(oneSink, `"db"`, `"theirs"`), fromKey("password", "neighbour", "password")))
	s.reached(own)
	s.reached(neighbours)

	runner := s.asPod(s.key("app-1-runner"))
	read := func(name string) error { return runner.Get(ctx, s.key(name), &corev1.Secret{}) }
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	run := func(name string) *v1alpha1.Run { return &v1alpha1.Run{ObjectMeta: s.meta(name)} }
	annotate, redirect := merge(`{"metadata":{"annotations":{"silken.dev/approve":"x"}}}`), merge(`{"spec":{"type":"Destroy"}}`)
	ws := &v1alpha1.Workspace{ObjectMeta: s.meta("app")}
	s.must(read("db"))
	for what, err := range map[string]error{
		"reading another Secret":               read("neighbour"),
		"reading another's fingerprint key":    read(names.FingerprintKey("other")),
		"reading its input's name elsewhere":   runner.Get(ctx, client.ObjectKey{Namespace: "default", Name: "db"}, &corev1.Secret{}),
		"listing Secrets":                      runner.List(ctx, &corev1.SecretList{}, client.InNamespace(s.namespace)),
		"creating a Secret":                    runner.Create(ctx, &corev1.Secret{ObjectMeta: s.meta("new")}),
		"changing its input":                   runner.Patch(ctx, &corev1.Secret{ObjectMeta: s.meta("db")}, annotate),
		"changing its Workspace":               runner.Patch(ctx, ws, merge(`{"spec":{"suspend":true}}`)),
		"annotating its Workspace":             runner.Patch(ctx, ws, annotate),
		"changing its Workspace's status":      runner.Status().Patch(ctx, ws, merge(`{"status":{"failures":1}}`)),
		"reading another Run":                  runner.Get(ctx, s.key("other-1"), &v1alpha1.Run{}),
		"annotating another Run":               runner.Patch(ctx, run("other-1"), annotate),
		"changing another Run's status":        runner.Status().Patch(ctx, run("other-1"), merge(`{"status":{"phase":"Failed"}}`)),
		"changing its own Run's status":        runner.Status().Patch(ctx, run("app-1"), merge(`{"status":{"phase":"Succeeded"}}`)),
		"reporting on another Run":             runner.Patch(ctx, &corev1.ConfigMap{ObjectMeta: s.meta(names.Report("other-1-runner"))}, annotate),
		"changing another's kept schemas":      runner.Patch(ctx, &corev1.ConfigMap{ObjectMeta: s.meta(names.Schemas("other"))}, annotate),
		"changing its own Run's spec":          runner.Patch(ctx, run("app-1"), redirect),
		"deleting its own Run":                 runner.Delete(ctx, run("app-1")),
		"changing its own pod":                 runner.Patch(ctx, &corev1.Pod{ObjectMeta: s.meta("app-1-runner")}, annotate),
		"minting a token for its own identity": runner.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: s.meta("silken-app")}, &authenticationv1.TokenRequest{}),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v, want Forbidden", what, err)
		}
	}

	own.Release()
	neighbours.Release()
	s.ready("app")
	s.until(func() string {
		if err := read("db"); !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			return fmt.Sprintf("after the Run, reading its input gives %v", err)
		}
		return ""
	})
	s.ready("other")
}

func TestAWorkspaceCannotClaimAnotherNamespacesKeyInTheSharedBucket(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	for name, state := range map[string]*v1alpha1.S3State{
		"implied": {Key: s.namespace + "-other/app.tfstate"},
		"named":   {Key: s.namespace + "-other/app.tfstate", Bucket: defaultBucket},
	} {
		ws := s.workspace(name, oneSink, passwordVar())
		ws.Spec.State = &v1alpha1.State{S3: state}
		s.create(ws)
		if refused := s.failing(name, v1alpha1.ReasonStateInvalid, `must begin with "`+s.namespace+`/"`); refused.Status.LastRun != nil || refused.Status.ActiveRun != "" {
			t.Errorf("a Run was started: %+v", refused.Status)
		}
	}
}

func TestNoSourceReachesTheFilesOfTheRunnerOrTheOperator(t *testing.T) {
	s := newScene(t)
	repository := gitserver.Start(t, bed.ip)
	repository.Commit("main", map[string]string{"main.tf": `output "release" { value = file("release") }`})
	repository.Symlink("main", "release", "/etc/os-release")
	repository.Commit("untouched", saying("a"))
	repository.Symlink("untouched", "release", "/etc/os-release")
	from := func(name string, source v1alpha1.Source) *v1alpha1.Workspace {
		ws := s.workspace(name, "")
		ws.Spec.Source = source
		return ws
	}
	for field, source := range map[string]v1alpha1.Source{
		"spec.source.git.url": {Git: &v1alpha1.GitSource{URL: "file:///usr/share/doc"}},
		"spec.source.git.ref": {Git: &v1alpha1.GitSource{URL: repository.URL, Ref: "--version"}},
		"spec.source.path":    {Git: &v1alpha1.GitSource{URL: repository.URL}, Path: "../../../../../usr/share/doc"},
	} {
		if err := bed.kube.Create(t.Context(), from("refused", source)); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), field) {
			t.Errorf("a bad %s gives %v", field, err)
		}
	}

	varFile := s.workspace("varfile", "")
	varFile.Spec.VarFiles = []string{"../../../../../etc/os-release"}
	s.create(from("symlink", v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repository.URL}}), varFile)
	s.failing("symlink", v1alpha1.ReasonSourceInvalid, "leads outside the source", "release")
	s.failing("varfile", v1alpha1.ReasonSourceInvalid, "inside the source")
	s.edit("symlink", func(ws *v1alpha1.Workspace) { ws.Spec.Source.Git.Ref = "untouched" })
	s.ready("symlink")
}

func TestUsersTextStaysTextInTheStatesKeyAndTags(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	key, tag := s.namespace+`/${upper("a")} %{b}.tfstate`, "a=b c+d@é/f:g"
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.State = &v1alpha1.State{S3: &v1alpha1.S3State{Key: key, StateTags: v1alpha1.ObjectTags{"cost center": "${upper(1)}"}}}
	if err := bed.kube.Create(t.Context(), ws); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "S3 allows") {
		t.Fatalf("a tag that S3 would refuse gives %v", err)
	}
	ws.Spec.State.S3.StateTags["cost center"] = v1alpha1.TagValue(tag)
	s.create(ws)
	s.ready("app")
	tagging, err := bed.s3.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: aws.String(defaultBucket), Key: &key})
	s.must(err)
	var got []string
	for _, tag := range tagging.TagSet {
		got = append(got, *tag.Key+": "+*tag.Value)
	}
	if !slices.Contains(got, "cost center: "+tag) {
		t.Errorf("the tags are %q", got)
	}
}
