package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"syscall"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	orasauth "oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

// maxManifestBytes is the size that the distribution specification asks registries to accept.
const maxManifestBytes = 4 << 20

// OCI is an artifact in a registry.
type OCI struct {
	// URL is oci://host/path. Ref is a tag or a digest; empty means latest.
	URL, Ref string
	// Insecure uses plain HTTP.
	Insecure bool
	// Auth is the data of a Secret with .dockerconfigjson, or username and password, and optionally ca.crt.
	Auth map[string]secret.Value
}

// Fetch writes the files of the artifact whose manifest has this digest into dir, which
// must be empty or absent. The manifest and the layer are verified before anything is
// unpacked, and the result is confined.
func (o OCI) Fetch(ctx context.Context, digest, dir string) error {
	o.Ref = digest
	if _, pinned, err := o.ResolveOffline(); err != nil || !pinned {
		return cmp.Or(err, invalid("%q is not a digest; give sha256: and all of its digits", digest))
	}
	return o.Diagnose(o.connect(func(repository *remote.Repository) error {
		layer, format, err := o.findLayer(ctx, repository)
		if err != nil {
			return err
		}
		body, err := repository.Blobs().Fetch(ctx, layer)
		if err != nil {
			return err
		}
		defer body.Close()
		name := fmt.Sprintf("the layer of %s@%s", o.URL, digest)
		return download{name: name, format: format, digest: layer.Digest, size: layer.Size, body: body}.unpack(ctx, dir)
	}))
}

func (o OCI) findLayer(ctx context.Context, repository *remote.Repository) (layer ocispec.Descriptor, found format, err error) {
	name := o.URL + "@" + o.Ref
	// The library has checked that the descriptor's digest is the one asked for.
	descriptor, body, err := repository.FetchReference(ctx, o.Ref)
	if err != nil {
		return layer, nil, err
	}
	defer body.Close()
	if descriptor.Size > maxManifestBytes {
		return layer, nil, invalid("the manifest of %s is over %d MiB; push the module as one layer", name, maxManifestBytes>>20)
	}
	raw, err := content.ReadAll(body, descriptor)
	if errors.Is(err, content.ErrMismatchedDigest) {
		err = wrongDigest("the manifest of "+o.URL, descriptor.Digest)
	}
	if err != nil {
		return layer, nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(raw, &manifest) != nil {
		return layer, nil, invalid("the manifest of %s cannot be read; push the artifact again", name)
	}
	count := 0
	for _, candidate := range manifest.Layers {
		if format := layerFormat(candidate.MediaType); format != nil && candidate.Digest.Validate() == nil {
			layer, found, count = candidate, format, count+1
		}
	}
	if count != 1 {
		return layer, nil, invalid("%s has %d layers whose media type is archive/zip or ends in tar+gzip; "+
			"push the module as exactly one, and not as an image or an index", name, count)
	}
	return layer, found, nil
}

func layerFormat(mediaType string) format {
	switch {
	case mediaType == "archive/zip", mediaType == "application/zip":
		return zipFile
	case strings.HasSuffix(mediaType, "tar+gzip"), strings.HasSuffix(mediaType, ".tar.gzip"):
		return tarGz
	}
	return nil
}

// parse checks the URL, the ref and the Secret.
func (o OCI) parse() (ref registry.Reference, found accounts, err error) {
	address, isOCI := strings.CutPrefix(o.URL, "oci://")
	// The URL is not shown, since a wrong one could hold a password.
	if ref, err = registry.ParseReference(address); err != nil || !isOCI || ref.Reference != "" {
		return ref, nil, invalid("source.oci.url is not of the form oci://host/path, with the path in lower case; put a tag or digest in source.oci.ref")
	}
	if ref.Reference = o.ref(); ref.ValidateReference() != nil {
		return ref, nil, invalid("source.oci.ref %q is neither a tag nor a digest; correct it", o.Ref)
	}
	if found, err = readAccounts(o.Auth, ref.Registry); err != nil {
		return ref, nil, invalid("the Secret for %s (source.oci.secretRef) %v", o.URL, err)
	}
	return ref, found, nil
}

// connect gives use a client of its own, so that no token outlives it or serves other credentials.
func (o OCI) connect(use func(*remote.Repository) error) error {
	ref, found, err := o.parse()
	if err != nil {
		return err
	}
	web, err := NewWebClient(reveal(o.Auth[keyCA]))
	if err != nil {
		return err
	}
	own := found.find(ref.Registry + "/" + ref.Repository)
	return use(&remote.Repository{Reference: ref, PlainHTTP: o.Insecure, Client: &orasauth.Client{
		Client: web, Cache: orasauth.NewCache(), Header: http.Header{"User-Agent": {"silken"}},
		Credential: orasauth.StaticCredential(ref.Registry, orasauth.Credential{Username: own.username, Password: own.password.Reveal()}),
	}})
}

func (o OCI) ref() string { return cmp.Or(o.Ref, "latest") }

func (o OCI) pinned() bool { return strings.Contains(o.Ref, ":") }

// RefName is how messages refer to the tag or digest.
func (o OCI) RefName() string {
	if o.pinned() {
		return "digest " + o.Ref
	}
	return fmt.Sprintf("tag %q", o.ref())
}

// Request is what List asks for, and with which credentials. Equal requests have the same answer.
func (o OCI) Request() (address string, auth map[string]secret.Value) {
	return fmt.Sprint(o.URL, " ", o.ref(), " ", o.Insecure), o.Auth
}

// ResolveOffline answers where the registry has no say: for a bad URL, ref or Secret, or a digest.
func (o OCI) ResolveOffline() (digest string, settled bool, err error) {
	if _, _, err := o.parse(); err != nil {
		return "", true, err
	}
	if o.pinned() {
		return o.Ref, true, nil
	}
	return "", false, nil
}

// List asks for the one tag, since a registry's list of tags has no digests. Only Diagnose may show its error.
func (o OCI) List(ctx context.Context, _ string) (Refs, error) {
	listing := Refs{}
	return listing, o.connect(func(repository *remote.Repository) error {
		descriptor, err := repository.Resolve(ctx, o.ref())
		listing[o.ref()] = descriptor.Digest.String()
		return err
	})
}

// Pick returns the tag's digest from what List returned.
func (o OCI) Pick(listing Refs) (string, error) { return listing[o.ref()], nil }

// Diagnose names a failure in words that hold nothing of the server's. Cancellation and this machine's faults pass through.
func (o OCI) Diagnose(err error) error {
	if _, named := errors.AsType[*failure.Error](err); err == nil || named || errors.Is(err, context.Canceled) {
		return err
	}
	if _, local := errors.AsType[*fs.PathError](err); local && !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	if errors.Is(err, errdef.ErrNotFound) {
		return failure.New(v1alpha1.ReasonRefNotFound,
			"%s does not exist in %s; push it, or correct source.oci.url or source.oci.ref", o.RefName(), o.URL)
	}
	return unavailable("cannot read %s from %s: %s", o.RefName(), o.URL, registryCause(err))
}

func registryCause(err error) string {
	status := 0
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status = response.StatusCode
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, errors.Is(err, orasauth.ErrBasicCredentialNotFound):
		return "the registry refused access; check the URL, and that source.oci.secretRef names a Secret whose credentials for this host may pull it"
	case status == http.StatusTooManyRequests:
		return "the registry limits the rate of requests; lengthen source.interval, or log in with source.oci.secretRef"
	case status != 0:
		return "the registry answered with an error; check the registry"
	case untrusted:
		return "the registry's TLS certificate is not trusted for this host; put its authority's certificate in the Secret's ca.crt"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the registry speaks plain HTTP; set source.oci.insecure if that is intended"
	}
	return cmp.Or(transferCause(err), "the registry's answer is not valid; run oras pull with the same URL and credentials to see why")
}
