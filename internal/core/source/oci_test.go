package source

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/test/registry"
)

var packaged = files{"prod/main.tf": "# prod", "modules/db/main.tf": "# db"}

func encodedLogin(scope, pair string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, scope, base64.StdEncoding.EncodeToString([]byte(pair)))
}

func TestAnArtifactIsFetchedInEitherFormatWithEitherKindOfSecret(t *testing.T) {
	server := registry.StartTLS(t, loopback)
	server.RequireLogin("me", oddSecret)
	notes := registry.Layer{MediaType: "text/markdown", Content: []byte("notes")}
	for _, layer := range []registry.Layer{registry.TarGz(t, packaged), registry.Zip(t, packaged)} {
		for _, data := range []map[string]string{
			{"username": "me\n", "password": "\ufeff" + oddSecret + "\r\n"},
			{".dockerconfigjson": "\ufeff" + encodedLogin(server.Host, "me:"+oddSecret)},
			{".dockerconfigjson": fmt.Sprintf(`{"auths": {"https://%s/v2/": {"username": "me", "password": %q}}}`, server.Host, oddSecret)},
		} {
			data["ca.crt"] = server.CA
			dir := t.TempDir()
			must(t, OCI{URL: server.URL, Ref: "v1", Auth: auth(data)}.Fetch(t.Context(), server.Push("v1", notes, layer), dir))
			gomega.NewWithT(t).Expect(readTree(t, dir)).To(gomega.Equal(packaged))
		}
	}
}

func TestAnArtifactThatIsDamagedOrNoModuleIsRefused(t *testing.T) {
	server := registry.Start(t, loopback)
	fetch := func(digest string) error {
		return OCI{URL: server.URL, Insecure: true}.Fetch(t.Context(), digest, t.TempDir())
	}
	layer := registry.TarGz(t, packaged)
	wantFailure(t, fetch(server.Push("none", registry.Layer{MediaType: "text/plain"})), v1alpha1.ReasonSourceInvalid, "0 layers")
	wantFailure(t, fetch(server.Push("two", layer, registry.Zip(t, packaged))), v1alpha1.ReasonSourceInvalid, "2 layers")
	wantFailure(t, fetch("two"), v1alpha1.ReasonSourceInvalid, "not a digest")
	wantFailure(t, fetch("sha256:"+strings.Repeat("0", 64)), v1alpha1.ReasonRefNotFound, server.URL)

	digest := server.Push("v1", layer)
	server.Damage(layer.Digest())
	wantFailure(t, fetch(digest), v1alpha1.ReasonSourceInvalid, "the layer", "does not match its digest "+layer.Digest())
	server.Damage(digest)
	wantFailure(t, fetch(digest), v1alpha1.ReasonSourceInvalid, "the manifest", "does not match its digest "+digest)
}

func TestARegistrysFailuresAreNamedWithoutItsWords(t *testing.T) {
	private, plain := registry.StartTLS(t, loopback), registry.Start(t, loopback)
	private.RequireLogin("me", "canary-right")
	digest := private.Push("v1", registry.Zip(t, packaged))
	for name, status := range map[string]int{"busy": http.StatusTooManyRequests, "broken": http.StatusBadGateway} {
		plain.Mux.HandleFunc("/v2/"+name+"/", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "canary", status) })
	}
	cutting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer cutting.Close()
	for _, c := range []struct {
		source  OCI
		mention string
	}{
		{OCI{URL: private.URL}, "ca.crt"},
		{OCI{URL: private.URL, Auth: auth(files{"ca.crt": private.CA})}, "refused access"},
		{OCI{URL: private.URL, Auth: auth(files{"ca.crt": private.CA, "username": "me", "password": "canary-wrong"})}, "refused access"},
		{OCI{URL: private.URL, Auth: auth(files{"ca.crt": private.CA, ".dockerconfigjson": encodedLogin(plain.Host, "me:canary-right")})}, "refused access"},
		{OCI{URL: plain.URL}, "source.oci.insecure"},
		{OCI{URL: "oci://" + plain.Host + "/busy", Insecure: true}, "source.interval"},
		{OCI{URL: "oci://" + plain.Host + "/broken", Insecure: true}, "with an error;"},
		{OCI{URL: "oci://" + cutting.Listener.Addr().String() + "/m", Insecure: true}, "was cut"},
	} {
		if wantFailure(t, c.source.Fetch(t.Context(), digest, t.TempDir()), v1alpha1.ReasonSourceUnavailable, c.source.URL, c.mention) {
			t.Errorf("%s is permanent", c.mention)
		}
	}
}

func TestABadOCISourceIsKnownAtOnce(t *testing.T) {
	const url = "oci://registry.test/module"
	for _, c := range []struct {
		source  OCI
		mention string
	}{
		{OCI{URL: "https://registry.test/module"}, "oci://host/path"},
		{OCI{URL: url + ":v1"}, "source.oci.ref"},
		{OCI{URL: "oci://me:canary@registry.test/module"}, "oci://host/path"},
		{OCI{URL: url, Ref: "../x"}, "neither a tag nor a digest"},
		{OCI{URL: url, Ref: "sha256:12"}, "neither a tag nor a digest"},
		{OCI{URL: url, Auth: auth(files{"token": "canary"})}, "nothing for a registry"},
		{OCI{URL: url, Auth: auth(files{"password": "canary"})}, "only one of"},
		{OCI{URL: url, Auth: auth(files{"username": "me", "password": "canary\nmore"})}, "line break"},
		{OCI{URL: url, Auth: auth(files{"ca.crt": "canary"})}, "PEM"},
		{OCI{URL: url, Auth: auth(files{".dockerconfigjson": "canary"})}, "not Docker's JSON"},
		{OCI{URL: url, Auth: auth(files{".dockerconfigjson": "{}", "password": "canary"})}, "keep one"},
		{OCI{URL: url, Auth: auth(files{".dockerconfigjson": `{"credsStore": "canary"}`})}, "helpers"},
		{OCI{URL: url, Auth: auth(files{".dockerconfigjson": encodedLogin("registry.test", "canary")})}, "base64"},
	} {
		_, known, err := c.source.ResolveOffline()
		if permanent := wantFailure(t, err, v1alpha1.ReasonSourceInvalid, c.mention); !known || !permanent {
			t.Errorf("%s: known %t, permanent %t", c.mention, known, permanent)
		}
	}
}

func TestTheMostSpecificLoginOfADockerConfigIsUsed(t *testing.T) {
	g := gomega.NewWithT(t)
	found, err := parseDockerConfig(`{"auths": {
		"https://index.docker.io/v1/": {"username": "hub", "password": "p"},
		"Registry.test": {"username": "host", "password": "p"},
		"registry.test/team/": {"username": "team", "password": "p"}}}`)
	must(t, err)
	for repository, want := range map[string]string{
		"docker.io/acme/m": "hub", "registry.test/m": "host", "registry.test/team/m": "team",
		"registry.test/teammate": "host", "registry.test:5000/m": "", "registry.test.other.test/m": "",
	} {
		g.Expect(found.find(repository).username).To(gomega.Equal(want), repository)
	}
	g.Expect(EncodedPasswords(auth(files{".dockerconfigjson": encodedLogin("registry.test", "me:a:b")}))).To(gomega.Equal([]secret.Value{secret.New("a:b")}))
}
