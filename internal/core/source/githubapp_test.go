package source

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

func TestAGitHubAppLogsInOnceAndItsMistakesAreNamed(t *testing.T) {
	server := gitserver.StartTLS(t, loopback)
	commit, app := server.Commit("main", files{"f": "1"}), server.RequireApp()
	with := func(changes map[string]string) Git {
		data := maps.Clone(app.Secret)
		maps.Copy(data, changes)
		return Git{URL: server.URL, Auth: auth(data)}
	}
	for range 2 {
		wantCheckout(t, with(nil), commit, files{"f": "1"})
	}
	if minted := app.Minted.Load(); minted != 1 {
		t.Errorf("%d tokens were minted", minted)
	}
	wantCheckout(t, with(map[string]string{
		keyAppInstallation: "", keyAppOwner: "acme\n", keyAppID: "7\r\n", keyAppKey: "\ufeff" + strings.ReplaceAll(app.Secret[keyAppKey], "\n", "\r\n"),
	}), commit, files{"f": "1"})

	for mention, changes := range map[string]map[string]string{
		"one of githubAppInstallationID": {keyAppOwner: "acme"}, "not a number": {keyAppInstallation: "../42"},
		"cannot be read": {keyAppKey: "canary"}, "needs githubAppBaseURL": {keyAppAPI: ""}, "keep one way": {keyBearer: "canary"},
	} {
		_, err := with(changes).List(t.Context(), t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonSourceInvalid, mention)
	}
	_, err := with(map[string]string{keyAppID: "8"}).List(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, "GitHub refused")
}

func TestGitTrustsTheBundleThatGoDoes(t *testing.T) {
	server, bundle := gitserver.StartTLS(t, loopback), filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(bundle, []byte(server.CA), 0o600))
	t.Setenv("SSL_CERT_FILE", bundle)
	wantCheckout(t, Git{URL: server.URL}, server.Commit("main", files{"f": "1"}), files{"f": "1"})
}
