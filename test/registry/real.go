package registry

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/bcrypt"
	"k8s.io/apimachinery/pkg/util/wait"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// Real is the CNCF's Distribution registry, over HTTP, with one user.
type Real struct {
	// URL is that of its one repository.
	URL string

	t          testing.TB
	repository *remote.Repository
}

const realSettings = `
version: 0.1
storage: {filesystem: {rootdirectory: %q}}
auth: {htpasswd: {realm: test, path: %q}}
http: {addr: %q}
`

// StartReal runs docker-registry on a free port of listenIP until the test ends.
func StartReal(t testing.TB, listenIP, username, password string) *Real {
	t.Helper()
	r, dir := &Real{t: t}, t.TempDir()
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(listenIP, "0"))
	r.check(err)
	host, users, settings := free.Addr().String(), filepath.Join(dir, "htpasswd"), filepath.Join(dir, "config.yml")
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	r.check(err, os.WriteFile(users, fmt.Appendf(nil, "%s:%s\n", username, hash), 0o600), os.WriteFile(settings, fmt.Appendf(nil, realSettings, dir, users, host), 0o600))
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", settings)
	r.check(free.Close(), server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test kills it.

	registry, err := remote.NewRegistry(host)
	r.check(err)
	registry.PlainHTTP, registry.Client = true, &auth.Client{Credential: auth.StaticCredential(host, auth.Credential{Username: username, Password: password})}
	r.check(wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return registry.Ping(ctx) == nil, nil
	}))
	repository, err := registry.Repository(t.Context(), "acme/module")
	r.check(err)
	r.URL, r.repository = "oci://"+host+"/acme/module", repository.(*remote.Repository)
	return r
}

// Push is like Server's.
func (r *Real) Push(tag string, layer Layer) string {
	r.t.Helper()
	pushed, err := oras.PushBytes(r.t.Context(), r.repository, layer.MediaType, layer.Content)
	r.check(err)
	manifest, err := oras.PackManifest(r.t.Context(), r.repository, oras.PackManifestVersion1_1, "application/vnd.opentofu.modulepkg",
		oras.PackManifestOptions{Layers: []ocispec.Descriptor{pushed}})
	r.check(err)
	r.check(r.repository.Tag(r.t.Context(), manifest, tag))
	return manifest.Digest.String()
}

func (r *Real) check(errs ...error) {
	r.t.Helper()
	for _, err := range errs {
		if err != nil {
			r.t.Fatalf("docker-registry: %v", err)
		}
	}
}
