package source

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/silken-operator/silken/internal/core/secret"
)

// The keys of a Git Secret. They are the ones that Flux uses, so one Secret serves both.
const (
	keyUsername   = "username"
	keyPassword   = "password"
	keyBearer     = "bearerToken"
	keyCA         = "ca.crt"
	keyIdentity   = "identity"
	keyKnownHosts = "known_hosts"
)

// Env returns the variables to add to a process's environment so that the git it
// runs uses these credentials, for this URL's host only, and refuses file:// and
// ext:: URLs. The credentials go in files under scratch, which should be backed
// by memory, and replace those of an earlier call. The zero Git has only the limits.
//
// Git lets a GIT_SSL_CAINFO that is already in that environment override ca.crt.
func (g Git) Env(scratch string) ([]string, error) {
	if g.URL == "" {
		return limits(os.DevNull), nil
	}
	dir, err := freshDir(scratch, "git-credentials")
	if err != nil {
		return nil, err
	}
	return g.writeCredentials(dir)
}

// freshDir makes an empty, private directory under scratch, and returns its absolute path.
func freshDir(scratch, name string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(scratch, name))
	if err != nil {
		return "", err
	}
	return dir, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
}

func limits(config string) []string {
	return []string{
		"GIT_ALLOW_PROTOCOL=" + strings.Join(protocols, ":"),
		"GIT_TERMINAL_PROMPT=0",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=" + config,
	}
}

func (g Git) writeCredentials(dir string) (env []string, err error) {
	to, err := parseURL(g.URL)
	if err != nil {
		return nil, err
	}
	files := map[string]string{"gitconfig": ""}
	env = limits(filepath.Join(dir, "gitconfig"))
	switch to.scheme {
	case "https", "http":
		err = g.httpFiles(files, dir, to.origin)
	case "ssh":
		err = g.sshFiles(files, dir, to.host)
		env = append(env, "GIT_SSH_COMMAND=ssh -F "+shellQuote(filepath.Join(dir, "ssh_config")), "GIT_SSH_VARIANT=ssh")
	}
	if err != nil {
		return nil, invalid("the Secret for %s (source.git.secretRef) %v", g.URL, err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (g Git) auth(key string) string { return reveal(g.Auth[key]) }

// reveal returns one key of a Secret, without what an editor or echo may have added.
func reveal(value secret.Value) string {
	text := strings.TrimPrefix(value.Reveal(), "\ufeff")
	return strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func (g Git) httpFiles(files map[string]string, dir, origin string) error {
	if err := g.checkHTTPKeys(); err != nil {
		return err
	}
	set := func(section, name, value string) {
		files["gitconfig"] += fmt.Sprintf("[%s %s]\n\t%s = %s\n", section, configQuote(origin), name, configQuote(value))
	}
	if password := g.auth(keyPassword); password != "" {
		// Unlike a header, a helper is matched against the host again after a redirect.
		files["login"] = "username=" + g.auth(keyUsername) + "\npassword=" + password + "\n"
		set("credential", "helper", "!cat "+shellQuote(filepath.Join(dir, "login"))+" && :")
	}
	if token := g.auth(keyBearer); token != "" {
		set("http", "extraHeader", "Authorization: Bearer "+token)
		// After a redirect, git would send the header to the new host.
		set("http", "followRedirects", "false")
	}
	if ca := g.auth(keyCA); ca != "" {
		files[keyCA] = ca + "\n"
		set("http", "sslCAInfo", filepath.Join(dir, keyCA))
	}
	return nil
}

func (g Git) checkHTTPKeys() error {
	for _, key := range []string{keyUsername, keyPassword, keyBearer} {
		if strings.ContainsFunc(g.auth(key), unicode.IsControl) {
			return fmt.Errorf("has a line break or control character inside %s; remove it", key)
		}
	}
	has := func(key string) bool { return g.auth(key) != "" }
	switch {
	case has(keyPassword) && has(keyBearer):
		return errors.New("has both password and bearerToken; keep one")
	case has(keyUsername) != has(keyPassword):
		return errors.New("has only one of username and password; set both (with an access token as the password, most hosts take any username)")
	case has(keyCA) && !x509.NewCertPool().AppendCertsFromPEM([]byte(g.auth(keyCA))):
		return errors.New("has no certificate in ca.crt; put the authority's certificate there, in PEM form")
	case len(g.Auth) > 0 && !has(keyPassword) && !has(keyBearer) && !has(keyCA) && !g.IsApp():
		return errors.New("has nothing for an HTTP URL; set username and password, bearerToken, the keys of a GitHub App, or ca.crt")
	}
	return nil
}

const sshConfig = `Host %s
	IdentityFile %s
Host *
	IdentityFile none
	IdentitiesOnly yes
	IdentityAgent none
	BatchMode yes
	StrictHostKeyChecking yes
	UpdateHostKeys no
	UserKnownHostsFile %s
	GlobalKnownHostsFile /dev/null
	ConnectTimeout 30
	ServerAliveInterval 30
`

func (g Git) sshFiles(files map[string]string, dir, host string) error {
	if g.auth(keyIdentity) == "" || g.auth(keyKnownHosts) == "" {
		return errors.New("must have identity (a private key) and known_hosts (the server's keys, as ssh-keyscan prints them) for an SSH URL; set both")
	}
	identity, err := unlockIdentity([]byte(g.auth(keyIdentity)), []byte(g.auth(keyPassword)))
	if err != nil {
		return errors.New("has an identity that cannot be read; put a private key in OpenSSH or PEM form there, and its passphrase, if it has one, in password")
	}
	quoted := func(name string) string { return configQuote(strings.ReplaceAll(filepath.Join(dir, name), "%", "%%")) }
	files[keyIdentity] = identity
	files[keyKnownHosts] = g.auth(keyKnownHosts) + "\n"
	files["ssh_config"] = fmt.Sprintf(sshConfig, host, quoted(keyIdentity), quoted(keyKnownHosts))
	return nil
}

// unlockIdentity removes any passphrase, for which ssh could only prompt.
func unlockIdentity(identity, passphrase []byte) (string, error) {
	key, err := ssh.ParseRawPrivateKey(identity)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(identity, passphrase)
	}
	if err != nil {
		return "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(block)), nil
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// configQuote suits the configuration files of both git and ssh.
func configQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

// protocols are the transports that git may use. The others read local files or run commands.
var protocols = []string{"https", "http", "ssh", "git"}

// None of these may begin with a dash, which git or ssh could take as an option.
var (
	hostName = regexp.MustCompile(`^[\w:][\w.:-]*$`)
	userName = regexp.MustCompile(`^\w[\w.+@-]*$`)
	scpLike  = regexp.MustCompile(`^(?:\w[\w.+-]*@)?(\w[\w.-]*):[^:@-][^@]*$`)
)

// endpoint is the part of a repository's URL that credentials are tied to.
type endpoint struct {
	scheme, host string
	// origin is scheme://host:port; it is empty for an scp-like address.
	origin string
}

func parseURL(raw string) (endpoint, error) {
	if strings.ContainsFunc(raw, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return endpoint{}, badURL(raw, "has a space or a control character; remove it")
	}
	if strings.ContainsAny(raw, "?#") {
		return endpoint{}, badURL(raw, "has a query or a fragment; remove it, and use source.git.ref to choose a ref")
	}
	const unsupported = "is not supported; use https://host/path, ssh://user@host/path, user@host:path, or an http:// or git:// URL"
	if !strings.Contains(raw, "://") {
		// "https:/host/path" is a slip, not a host named https.
		if match := scpLike.FindStringSubmatch(raw); match != nil && match[1] != "file" && !slices.Contains(protocols, match[1]) {
			return endpoint{scheme: "ssh", host: match[1]}, nil
		}
		return endpoint{}, badURL(raw, unsupported)
	}
	u, err := url.Parse(raw)
	// Go lowers the scheme, but git would look for a helper program of that spelling.
	if err != nil || !slices.Contains(protocols, u.Scheme) || !strings.HasPrefix(raw, u.Scheme) || !hostName.MatchString(u.Hostname()) {
		return endpoint{}, badURL(raw, unsupported)
	}
	// Over HTTP, a user name alone is often a token.
	if _, hasPassword := u.User.Password(); hasPassword || u.User != nil && u.Scheme != "ssh" {
		return endpoint{}, badURL(raw, "holds a user name or password; remove it, and put it in the Secret that source.git.secretRef names")
	}
	if u.User != nil && !userName.MatchString(u.User.Username()) {
		return endpoint{}, badURL(raw, unsupported)
	}
	return endpoint{scheme: u.Scheme, host: u.Hostname(), origin: u.Scheme + "://" + u.Host}, nil
}

// badURL shows the URL without the parts that could hold a credential.
func badURL(raw, problem string) error {
	at, query := strings.LastIndex(raw, "@"), strings.IndexAny(raw, "?#")
	switch {
	case query >= 0 && query < at:
		raw = "…"
	case query >= 0:
		raw = raw[:query+1] + "…"
	}
	if at = strings.LastIndex(raw, "@"); at >= 0 {
		raw = "…" + raw[at:]
	}
	return invalid("source.git.url %q %s", raw, problem)
}
