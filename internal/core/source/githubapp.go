package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/silken-operator/silken/internal/core/secret"
)

// The keys of a GitHub App's Secret, as Flux has them.
const (
	keyAppID           = "githubAppID"
	keyAppKey          = "githubAppPrivateKey"
	keyAppInstallation = "githubAppInstallationID"
	keyAppOwner        = "githubAppInstallationOwner"
	keyAppAPI          = "githubAppBaseURL"
)

var (
	appKeys = []string{keyAppID, keyAppKey, keyAppInstallation, keyAppOwner, keyAppAPI}
	digits  = regexp.MustCompile(`^[0-9]+$`)
)

// IsApp reports whether Auth is that of a GitHub App.
func (g Git) IsApp() bool {
	return slices.ContainsFunc(appKeys, func(key string) bool { return g.auth(key) != "" })
}

// LogIn returns Auth with a token that may read contents in place of a GitHub App's keys. Any other Auth stays as it is.
func (g Git) LogIn(ctx context.Context) (map[string]secret.Value, error) {
	if !g.IsApp() {
		return g.Auth, nil
	}
	token, err := g.AppToken(ctx, `{"permissions":{"contents":"read"}}`)
	if err != nil {
		return nil, err
	}
	return map[string]secret.Value{keyUsername: secret.New("x-access-token"), keyPassword: token, keyCA: g.Auth[keyCA]}, nil
}

type appToken struct {
	value   secret.Value
	renewAt time.Time
}

// appTokens spares each poll of a ref a new token. It is keyed by all of the Secret, so nobody gets one without the App's key.
var appTokens = struct {
	sync.Mutex
	key  secret.Key
	kept map[string]appToken
}{key: secret.NewKey(), kept: map[string]appToken{}}

// AppToken returns a token of the App's installation that is good for half an hour or more. scope is the JSON that asks for it.
func (g Git) AppToken(ctx context.Context, scope string) (secret.Value, error) {
	api, err := g.appAPI()
	if err != nil {
		return secret.Value{}, invalid("the Secret of the GitHub App for %s %v", g.URL, err)
	}
	var parts []secret.Value
	for _, key := range appKeys {
		parts = append(parts, g.Auth[key])
	}
	id := appTokens.key.Fingerprint(scope, parts...)
	appTokens.Lock()
	maps.DeleteFunc(appTokens.kept, func(_ string, t appToken) bool { return time.Now().After(t.renewAt) })
	kept, found := appTokens.kept[id]
	appTokens.Unlock()
	if found {
		return kept.value, nil
	}
	if kept, err = g.mint(ctx, api, scope); err == nil {
		appTokens.Lock()
		defer appTokens.Unlock()
		appTokens.kept[id] = kept
	}
	return kept.value, err
}

// appAPI checks the Secret, and returns the address of GitHub's API. Its errors read on from the Secret's name.
func (g Git) appAPI() (string, error) {
	to, _ := parseURL(g.URL) // A bad one has no scheme.
	api, installation := strings.TrimRight(strings.TrimSpace(g.auth(keyAppAPI)), "/"), strings.TrimSpace(g.auth(keyAppInstallation))
	switch {
	case to.scheme != "https":
		return "", errors.New("suits only an https:// URL; change the URL")
	case g.auth(keyPassword) != "" || g.auth(keyBearer) != "":
		return "", errors.New("also has a password or a bearerToken; keep one way to log in")
	case g.auth(keyAppID) == "" || g.auth(keyAppKey) == "" || (installation == "") == (g.auth(keyAppOwner) == ""):
		return "", errors.New("must have githubAppID, githubAppPrivateKey, and one of githubAppInstallationID and githubAppInstallationOwner")
	case installation != "" && !digits.MatchString(installation):
		return "", errors.New("has a githubAppInstallationID that is not a number; take it from the installation's address")
	case api == "" && !strings.EqualFold(to.host, "github.com"), api != "" && !strings.HasPrefix(api, "https://"):
		return "", errors.New("needs githubAppBaseURL, such as https://HOST/api/v3, for any host but github.com")
	}
	return cmp.Or(api, "https://api.github.com"), nil
}

func (g Git) mint(ctx context.Context, api, scope string) (appToken, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(g.auth(keyAppKey)))
	if err != nil {
		return appToken{}, invalid("the Secret of the GitHub App for %s has a githubAppPrivateKey that cannot be read; put the App's .pem file there", g.URL)
	}
	// GitHub takes none that lasts over ten minutes, and its clock may be behind.
	now := time.Now()
	assertion, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: strings.TrimSpace(g.auth(keyAppID)), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(key)
	if err != nil {
		return appToken{}, err
	}
	answer := appAnswer{ID: json.Number(strings.TrimSpace(g.auth(keyAppInstallation)))}
	if answer.ID == "" {
		// This finds an organisation's too.
		answer, err = g.askAsApp(ctx, assertion, http.MethodGet, api+"/users/"+url.PathEscape(strings.TrimSpace(g.auth(keyAppOwner)))+"/installation", "")
	}
	if err == nil {
		answer, err = g.askAsApp(ctx, assertion, http.MethodPost, api+"/app/installations/"+url.PathEscape(answer.ID.String())+"/access_tokens", scope)
	}
	return appToken{secret.New(answer.Token), answer.ExpiresAt.Add(-30 * time.Minute)}, err
}

// appAnswer is an installation or a token.
type appAnswer struct {
	ID        json.Number `json:"id"`
	Token     string      `json:"token"`
	ExpiresAt time.Time   `json:"expires_at"`
}

// askAsApp shows nothing that the server says.
func (g Git) askAsApp(ctx context.Context, assertion, method, address, body string) (answer appAnswer, err error) {
	refuse := func(cause string) error { return unavailable("the GitHub App cannot log in for %s: %s", g.URL, cause) }
	web, err := NewWebClient(g.auth(keyCA))
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return answer, refuse("githubAppBaseURL is not a URL")
	}
	request.Header = http.Header{"Authorization": {"Bearer " + assertion}, "Accept": {"application/vnd.github+json"}, "Content-Type": {"application/json"}}
	response, err := web.Do(request)
	if err != nil {
		return answer, refuse(cmp.Or(transferCause(err), "the request failed; check githubAppBaseURL, and that ca.crt has its authority"))
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode/100 == 4:
		return answer, refuse("GitHub refused; check the App's ID and key, and that it is installed there with the permissions that it needs")
	case response.StatusCode/100 != 2 || json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) != nil || (answer.ID == "" && answer.Token == ""):
		return answer, refuse("the server answered with an error; check githubAppBaseURL")
	}
	return answer, nil
}
