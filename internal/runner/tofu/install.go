package tofu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
	"github.com/opentofu/tofudl"
	"golang.org/x/net/http/httpproxy"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const (
	answerTimeout  = 30 * time.Second
	installTimeout = 10 * time.Minute
)

// release is one version that a server offers. Its install checks the signature before it writes the program.
type release struct {
	version *version.Version
	install func(context.Context) (path string, err error)
}

// installer fetches releases into dir. An empty url or key means the makers'.
type installer struct {
	url, key, dir string
	client        *http.Client
}

func install(ctx context.Context, wanted requirement, mirror *v1alpha1.EngineMirror, dir string) (Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Engine{}, err
	}
	transport := newWitness()
	defer transport.CloseIdleConnections()
	i, server := installer{dir: dir, client: &http.Client{Transport: transport}}, "its makers (engine.mirror names another server)"
	if mirror != nil {
		i.url, i.key, server = strings.TrimRight(mirror.URL, "/"), strings.TrimPrefix(mirror.PublicKey, "\uFEFF"), "engine.mirror "+mirror.URL
	}
	if _, err := openpgp.ReadArmoredKeyRing(strings.NewReader(i.key)); i.key != "" && err != nil {
		return Engine{}, failure.Permanent(v1alpha1.ReasonEngineUnsuitable,
			"engine.mirror.publicKey cannot be read (%v): give what `gpg --armor --export` prints", err)
	}
	list := i.tofuReleases
	if wanted.name == Terraform {
		list = i.terraformReleases
	}

	offered, err := list(ctx)
	if err != nil {
		return Engine{}, failure.New(v1alpha1.ReasonEngineUnsuitable,
			"cannot list the releases of %s from %s: %v", wanted.title(), server, cmp.Or(transport.trouble, err))
	}
	offered = slices.DeleteFunc(offered, func(r release) bool { return !wanted.fits(r.version) })
	if len(offered) == 0 {
		return Engine{}, failure.Permanent(v1alpha1.ReasonEngineUnsuitable,
			"no release of %s %s or later meets engine.version %q, in the runner image or from %s: change that, or request a run once there is one",
			wanted.title(), oldest, wanted.constraints, server)
	}
	newest := slices.MaxFunc(offered, func(a, b release) int { return a.version.Compare(b.version) })
	path, err := newest.install(ctx)
	if err == nil {
		err = checkVersion(ctx, path, newest.version)
	}
	if err != nil {
		return Engine{}, failure.New(v1alpha1.ReasonEngineUnsuitable,
			"cannot install %s %s from %s: %v", wanted.title(), newest.version, server, cmp.Or(transport.trouble, err))
	}
	return Engine{Name: wanted.name, Path: path, Version: newest.version}, nil
}

// checkVersion is needed because a server's index is not signed, and can point one release at another's files.
func checkVersion(ctx context.Context, path string, promised *version.Version) error {
	found, err := versionOf(ctx, path)
	if err == nil && !found.Equal(promised) {
		return fmt.Errorf("the program in that release is version %s", found)
	}
	return err
}

func (i installer) tofuReleases(ctx context.Context) (offered []release, err error) {
	options := []tofudl.ConfigOpt{tofudl.ConfigHTTPClient(i.client), tofudl.ConfigGPGKey(i.key)}
	if i.url != "" {
		options = append(options, tofudl.ConfigAPIURL(i.url+"/api.json"),
			tofudl.ConfigDownloadMirrorURLTemplate(fmt.Sprintf("{{%q}}/v{{.Version}}/{{.Artifact}}", i.url)))
	}
	downloader, err := tofudl.New(options...)
	if err != nil {
		return nil, fmt.Errorf("engine.mirror.publicKey cannot be used: %w", err)
	}
	defer func() {
		// tofudl panics when it sorts a list that has a malformed version.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("api.json: %v", problem)
		}
	}()
	listed, err := downloader.ListVersions(ctx)
	for _, entry := range listed {
		if parsed, err := version.NewVersion(string(entry.ID)); err == nil {
			offered = append(offered, release{parsed, func(ctx context.Context) (string, error) {
				program, err := downloader.DownloadVersion(ctx, entry, tofudl.PlatformAuto, tofudl.ArchitectureAuto)
				if err != nil {
					return "", err
				}
				path := filepath.Join(i.dir, OpenTofu)
				return path, os.WriteFile(path, program, 0o700)
			}})
		}
	}
	return offered, err
}

func (i installer) terraformReleases(ctx context.Context) (offered []release, err error) {
	listed, err := (&releases.Versions{
		Product: product.Terraform, ApiBaseURL: i.url, HTTPClient: i.client, ListTimeout: installTimeout,
		Install: releases.InstallationOptions{Dir: i.dir, ArmoredPublicKey: i.key, Timeout: installTimeout},
	}).List(ctx)
	for _, entry := range listed {
		if exact, ok := entry.(*releases.ExactVersion); ok {
			offered = append(offered, release{exact.Version, func(ctx context.Context) (string, error) {
				// hc-install loses the error of an archive that it turns down, and then looks for the program.
				// So there must be none from before.
				if err := os.RemoveAll(filepath.Join(i.dir, Terraform)); err != nil {
					return "", err
				}
				path, err := exact.Install(ctx)
				if errors.Is(err, os.ErrNotExist) {
					err = errors.New("the archive does not match its signed checksum, or came without a Content-Length")
				}
				return path, err
			}})
		}
	}
	return offered, err
}

// witness keeps the first request that failed. tofudl names no URL, and reports an archive
// that it could not get as one with a wrong checksum.
type witness struct {
	*http.Transport
	trouble error
}

// newWitness reads the proxy variables now. net/http reads them once in the life of a process.
func newWitness() *witness {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return &witness{Transport: &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: answerTimeout,
	}}
}

func (w *witness) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.Transport.RoundTrip(request)
	problem := err
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		problem = errors.New(response.Status)
	}
	if problem != nil && w.trouble == nil {
		// The query of a redirect holds a signature that differs each time.
		w.trouble = fmt.Errorf("%s://%s%s: %w", request.URL.Scheme, request.URL.Host, request.URL.EscapedPath(), problem)
	}
	return response, err
}
