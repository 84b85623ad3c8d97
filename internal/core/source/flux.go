package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/opencontainers/go-digest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const fluxAPI = "source.toolkit.fluxcd.io/v1"

// ReadFlux returns the artifact that a Flux source has now, and Flux's name for its revision.
// Like Flux's own controllers, it takes the last artifact of a source that is failing.
// from should not be a cache, which would need Flux to be installed.
func ReadFlux(ctx context.Context, from kube.Reader, namespace string, ref v1alpha1.FluxReference) (revision string, artifact *v1alpha1.Artifact, err error) {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(fluxAPI)
	object.SetKind(ref.Kind)
	name := fmt.Sprintf("%s %s (source.fluxRef)", ref.Kind, ref.Name)
	switch err := from.Get(ctx, kube.ObjectKey{Namespace: namespace, Name: ref.Name}, object); {
	case meta.IsNoMatchError(err):
		return "", nil, unavailable("cannot read %s: the cluster has no such kind in %s; install or upgrade Flux's source-controller, or use another source", name, fluxAPI)
	case apierrors.IsNotFound(err):
		return "", nil, unavailable("%s does not exist in namespace %s; create it, or correct the name", name, namespace)
	case apierrors.IsForbidden(err):
		return "", nil, unavailable("the operator may not read %s; grant it get on that kind", name)
	case err != nil:
		return "", nil, fmt.Errorf("reading %s: %w", name, err)
	}
	field := func(key string) string {
		text, _, _ := unstructured.NestedString(object.Object, "status", "artifact", key) // What is not text counts as missing.
		return text
	}
	artifact = &v1alpha1.Artifact{URL: field("url"), Digest: field("digest")}
	if artifact.URL == "" {
		return "", nil, unavailable("%s has no artifact yet; wait for Flux, or look at that object's Ready condition", name)
	}
	if err := checkArtifact(*artifact); err != nil {
		return "", nil, invalid("%s: %v", name, err)
	}
	return cmp.Or(field("revision"), artifact.Digest), artifact, nil
}

func checkArtifact(artifact v1alpha1.Artifact) error {
	// The URL is not shown, since a wrong one could hold a password.
	if u, err := url.Parse(artifact.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return invalid("the artifact's URL is not an http:// or https:// URL without a user name; check Flux's source-controller")
	}
	if digest.Digest(artifact.Digest).Validate() != nil {
		return invalid("the artifact's digest %.140q cannot be verified; have Flux's source-controller use sha256, sha384 or sha512", artifact.Digest)
	}
	return nil
}

// Flux is an artifact of a Flux source.
type Flux struct {
	v1alpha1.Artifact
	// SaveAs is a file on disk in which to leave the archive itself.
	SaveAs string
}

// Fetch writes the artifact's files into dir, which must be empty or absent.
// The digest is verified before anything is unpacked, and the result is confined.
func (f Flux) Fetch(ctx context.Context, dir string) error {
	if err := checkArtifact(f.Artifact); err != nil {
		return err
	}
	err := f.download(ctx, dir)
	if _, named := errors.AsType[*failure.Error](err); err == nil || named || errors.Is(err, context.Canceled) {
		return err
	}
	problem := transferCause(err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		problem = "the server's TLS certificate is not trusted for this host; add its authority to the runner image"
	}
	if problem == timedOut {
		problem = "the server did not answer in time; check that Flux's NetworkPolicies let runner pods reach source-controller"
	}
	return unavailable("cannot download the artifact %s: %s", f.URL, cmp.Or(problem, err.Error()))
}

// Unpack is Fetch for an archive that comes from elsewhere. Messages call it name.
func (f Flux) Unpack(ctx context.Context, name string, archive io.Reader, dir string) error {
	if err := checkArtifact(f.Artifact); err != nil {
		return err
	}
	return f.incoming(name, -1, archive).unpack(ctx, dir)
}

func (f Flux) incoming(name string, size int64, body io.Reader) download {
	return download{name: name, format: tarGz, digest: digest.Digest(f.Digest), size: size, body: body, saveAs: f.SaveAs}
}

func (f Flux) download(ctx context.Context, dir string) error {
	web, err := NewWebClient("")
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.URL, nil)
	if err != nil {
		return err
	}
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	name := "the artifact " + f.URL
	switch response.StatusCode {
	case http.StatusOK:
		return f.incoming(name, response.ContentLength, response.Body).unpack(ctx, dir)
	case http.StatusNotFound:
		return unavailable("%s is gone, as Flux keeps only recent ones; wait if source-controller has just restarted, "+
			"or else apply the source's current revision, or point the source at this one again", name)
	}
	return unavailable("cannot download %s: the server answered with HTTP status %d; check Flux's source-controller", name, response.StatusCode)
}

// unavailable is a failure that may pass by itself.
func unavailable(format string, args ...any) error {
	return failure.New(v1alpha1.ReasonSourceUnavailable, format, args...)
}
