package source

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/internal/core/secret"
)

// dockerHub has the names that one login to Docker Hub answers for.
var dockerHub = []string{"docker.io", "index.docker.io", "registry-1.docker.io"}

type account struct {
	username string
	password secret.Value
}

// accounts are keyed by a registry's host, with or without the start of a repository's path.
type accounts map[string]account

// dockerConfig is the part of Docker's config.json that Silken reads and writes. Credential helpers are programs, and are never run.
type dockerConfig struct {
	Auths map[string]dockerAuth `json:"auths"`
}

type dockerAuth struct {
	Auth     string `json:"auth,omitempty"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// readAccounts reads the Secret of an OCI source on host. Its errors read on from the Secret's name.
func readAccounts(auth map[string]secret.Value, host string) (accounts, error) {
	config, ca := reveal(auth[corev1.DockerConfigJsonKey]), reveal(auth[keyCA])
	username, password := reveal(auth[keyUsername]), reveal(auth[keyPassword])
	switch {
	case ca != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(ca)):
		return nil, errors.New("has no certificate in ca.crt; put the authority's certificate there, in PEM form")
	case config != "" && password != "":
		return nil, errors.New("has both .dockerconfigjson and password; keep one")
	case config != "":
		return parseDockerConfig(config)
	case (username == "") != (password == ""):
		return nil, errors.New("has only one of username and password; set both")
	case password != "":
		found := accounts{}
		return found, found.add(host, username, password)
	case len(auth) > 0 && ca == "":
		return nil, errors.New("has nothing for a registry; set .dockerconfigjson, username and password, or ca.crt")
	}
	return nil, nil
}

func parseDockerConfig(text string) (accounts, error) {
	var config dockerConfig
	// The parser's own error could quote a password.
	if json.Unmarshal([]byte(text), &config) != nil {
		return nil, errors.New("has a .dockerconfigjson that is not Docker's JSON; make it with kubectl create secret docker-registry")
	}
	found := accounts{}
	for _, scope := range slices.Sorted(maps.Keys(config.Auths)) {
		auth := config.Auths[scope]
		if auth.Auth != "" {
			pair, err := base64.StdEncoding.DecodeString(auth.Auth)
			if err != nil || !slices.Contains(pair, ':') {
				return nil, errors.New("has an auth in .dockerconfigjson that is not username:password in base64; correct it")
			}
			auth.Username, auth.Password, _ = strings.Cut(strings.TrimRight(string(pair), "\r\n"), ":")
		}
		// In a URL, such as https://index.docker.io/v1/, the path is the API's and not a repository's.
		if _, rest, isURL := strings.Cut(scope, "://"); isURL {
			scope, _, _ = strings.Cut(rest, "/")
		}
		if auth.Username == "" || auth.Password == "" {
			continue
		}
		if err := found.add(scope, auth.Username, auth.Password); err != nil {
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, errors.New("has no user name and password in .dockerconfigjson; add them, since credential helpers and identity tokens are not used")
	}
	return found, nil
}

func (l accounts) add(scope, username, password string) error {
	if strings.ContainsFunc(username+password, unicode.IsControl) {
		return errors.New("has a line break or control character inside a user name or password; remove it")
	}
	host, prefix, _ := strings.Cut(strings.ToLower(scope), "/")
	hosts := []string{host}
	if slices.Contains(dockerHub, host) {
		hosts = dockerHub
	}
	for _, host := range hosts {
		l[path.Join(host, prefix)] = account{username, secret.New(password)}
	}
	return nil
}

// find returns the account with the longest key that host/path begins with, or the zero account.
func (l accounts) find(repository string) account {
	for scope := strings.ToLower(repository); scope != "." && scope != "/"; scope = path.Dir(scope) {
		if found, ok := l[scope]; ok {
			return found
		}
	}
	return account{}
}

// dockerConfig uses the one spelling that OpenTofu reads.
func (l accounts) dockerConfig() ([]byte, error) {
	config := dockerConfig{Auths: map[string]dockerAuth{}}
	for scope, one := range l {
		pair := fmt.Appendf(nil, "%s:%s", one.username, one.password.Reveal())
		config.Auths[scope] = dockerAuth{Auth: base64.StdEncoding.EncodeToString(pair)}
	}
	return json.Marshal(config)
}

// EncodedPasswords returns the passwords inside a source's .dockerconfigjson. The engine
// gets them decoded, which a redactor that knows only the Secret would not recognise.
func EncodedPasswords(auth map[string]secret.Value) (passwords []secret.Value) {
	found, _ := parseDockerConfig(reveal(auth[corev1.DockerConfigJsonKey])) // What cannot be read is never passed on.
	for _, one := range found {
		passwords = append(passwords, one.password)
	}
	return passwords
}
