package source

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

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
