package source

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/registry"
)

// fluxObject answers any Get with one artifact, or one error.
type fluxObject struct {
	kube.Reader
	artifact map[string]string
	err      error
}

func (f fluxObject) Get(_ context.Context, _ kube.ObjectKey, into kube.Object, _ ...kube.GetOption) error {
	return errors.Join(f.err, unstructured.SetNestedStringMap(into.(*unstructured.Unstructured).Object, f.artifact, "status", "artifact"))
}

func TestAFluxSourceGivesItsArtifactOrSaysWhyNot(t *testing.T) {
	g, ref := gomega.NewWithT(t), v1alpha1.FluxReference{Kind: "Bucket", LocalReference: v1alpha1.LocalReference{Name: "infra"}}
	want := v1alpha1.Artifact{URL: "http://flux.test/a.tar.gz", Digest: digest.FromString("a").String()}
	revision, artifact, err := ReadFlux(t.Context(), fluxObject{artifact: files{"url": want.URL, "digest": want.Digest, "revision": "main@sha1:1"}}, "ns", ref)
	must(t, err)
	g.Expect(revision).To(gomega.Equal("main@sha1:1"))
	g.Expect(*artifact).To(gomega.Equal(want))

	for _, c := range []struct {
		object  fluxObject
		reason  v1alpha1.Reason
		mention string
	}{
		{fluxObject{err: &meta.NoKindMatchError{}}, v1alpha1.ReasonSourceUnavailable, "install or upgrade Flux"},
		{fluxObject{err: apierrors.NewNotFound(schema.GroupResource{}, "")}, v1alpha1.ReasonSourceUnavailable, "does not exist in namespace ns"},
		{fluxObject{err: apierrors.NewForbidden(schema.GroupResource{}, "", nil)}, v1alpha1.ReasonSourceUnavailable, "grant it get"},
		{fluxObject{}, v1alpha1.ReasonSourceUnavailable, "no artifact yet"},
		{fluxObject{artifact: files{"url": want.URL}}, v1alpha1.ReasonSourceInvalid, "cannot be verified"},
		{fluxObject{artifact: files{"url": want.URL, "digest": "blake3" + want.Digest[6:]}}, v1alpha1.ReasonSourceInvalid, "use sha256"},
		{fluxObject{artifact: files{"url": "http://me:canary@flux.test/a", "digest": want.Digest}}, v1alpha1.ReasonSourceInvalid, "user name"},
	} {
		_, _, err := ReadFlux(t.Context(), c.object, "ns", ref)
		wantFailure(t, err, c.reason, "Bucket infra", c.mention)
	}
}

func TestAFluxArtifactIsUnpackedOnlyIfItsDigestMatches(t *testing.T) {
	server, archive := registry.Start(t, loopback), registry.TarGz(t, packaged)
	base := "http://" + server.Host
	server.Mux.Handle("/plain", archive)
	server.Mux.HandleFunc("/encoded", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		archive.ServeHTTP(w, r)
	})
	server.Mux.HandleFunc("/short", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100000")
		archive.ServeHTTP(w, r)
	})
	server.Mux.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "canary", http.StatusBadGateway) })
	for _, artifact := range []v1alpha1.Artifact{
		{URL: base + "/plain", Digest: archive.Digest()},
		{URL: base + "/encoded", Digest: digest.SHA512.FromBytes(archive.Content).String()},
	} {
		dir, saved := t.TempDir(), filepath.Join(t.TempDir(), "saved")
		must(t, Flux{Artifact: artifact, SaveAs: saved}.Fetch(t.Context(), dir))
		g := gomega.NewWithT(t)
		g.Expect(readTree(t, dir)).To(gomega.Equal(packaged))
		g.Expect(os.ReadFile(saved)).To(gomega.Equal(archive.Content))
	}

	fetch := func(url, digest string) error {
		return Flux{Artifact: v1alpha1.Artifact{URL: url, Digest: digest}}.Fetch(t.Context(), t.TempDir())
	}
	wantFailure(t, fetch(base+"/plain", digest.FromString("other").String()), v1alpha1.ReasonSourceInvalid, "does not match")
	copied := Flux{Artifact: v1alpha1.Artifact{URL: base, Digest: digest.FromString("other").String()}}
	wantFailure(t, copied.Unpack(t.Context(), "the copy", bytes.NewReader(archive.Content), t.TempDir()), v1alpha1.ReasonSourceInvalid, "the copy does not match")
	wantFailure(t, fetch(base+"/plain", ""), v1alpha1.ReasonSourceInvalid, "cannot be verified")
	wantFailure(t, fetch("file://"+t.TempDir(), archive.Digest()), v1alpha1.ReasonSourceInvalid, "http://")
	wantFailure(t, fetch(base+"/old", archive.Digest()), v1alpha1.ReasonSourceUnavailable, "is gone")
	wantFailure(t, fetch(base+"/short", archive.Digest()), v1alpha1.ReasonSourceUnavailable, "was cut")
	wantFailure(t, fetch(base+"/broken", archive.Digest()), v1alpha1.ReasonSourceUnavailable, "status 502")
	wantFailure(t, fetch("https://"+registry.StartTLS(t, loopback).Host, archive.Digest()), v1alpha1.ReasonSourceUnavailable, "not trusted")
}
