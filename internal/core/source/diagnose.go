package source

import (
	"context"
	"errors"
	"regexp"
)

const (
	timedOut   = "the server did not answer in time; check the URL, and that the network allows the connection"
	diskFull   = "the disk is full; give the pod more ephemeral storage"
	noSuchHost = "the host name does not resolve; check the URL and the cluster's DNS"
)

// causes turns what git says into Silken's own words; the first match wins. Git's
// text is never shown: it has timings and temporary paths, which would change a
// condition at every poll, and whatever the server chose to echo. docs/security.md lists what these reveal.
var causes = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`No space left on device`), diskFull},
	{regexp.MustCompile(`could not read (Username|Password)`),
		"the server asks for credentials, or the repository does not exist; check the URL, and name a Secret with valid username and password, or bearerToken, in source.git.secretRef"},
	{regexp.MustCompile(`Authentication failed|returned error: 40[13]|Permission denied \(`),
		"the server refused the credentials; check the Secret that source.git.secretRef names, and that it may read this repository"},
	{regexp.MustCompile(`Host key verification failed`),
		"the server's host key is not in known_hosts; verify the key that ssh-keyscan prints, and put it in the Secret"},
	{regexp.MustCompile(`No user exists for uid`),
		"ssh cannot run as a user that the image's /etc/passwd lacks; run as the image's own user, or use an https:// URL"},
	{regexp.MustCompile(`ssh: (command )?not found`),
		"the image has no ssh program; add one, or use an https:// URL"},
	{regexp.MustCompile(`(?i)unable to access .*': .*certificate`),
		"the server's TLS certificate is not trusted for this host; put its authority's certificate in the Secret's ca.crt"},
	{regexp.MustCompile(`returned error: 30\d|unable to update url base`),
		"the server redirects elsewhere; use the repository's final URL, which often ends in .git"},
	{regexp.MustCompile(`(?i)repository.* not (found|exported)|not (appear to be )?a git repository|is this a git repository`),
		"there is no such repository; check the URL, and that the credentials may see it"},
	{regexp.MustCompile(`(returned error:|RPC failed; HTTP) [45]\d\d`),
		"the server answered with an error; check the server"},
	{regexp.MustCompile(`(?i)could not resolve|unable to look up`), noSuchHost},
	{regexp.MustCompile(`(?i)timed out|too slow`), timedOut},
	{regexp.MustCompile(`(?i)(failed|unable|couldn't) (to )?connect|connection (refused|reset|closed)|connect to host|empty reply|early EOF`),
		"the connection failed; check the host and port, and that the network allows it"},
	{regexp.MustCompile(`(?i)unable to access .*': .*(tls|ssl)`),
		"the TLS handshake failed; check that the port serves HTTPS"},
	{regexp.MustCompile(`error: invalid path`),
		"the commit has a path that git refuses to check out, such as .git; remove it"},
}

func cause(stderr string) string {
	for _, c := range causes {
		if c.pattern.MatchString(stderr) {
			return c.message
		}
	}
	return "git failed; run git clone with the same URL and credentials to see why"
}

// Diagnose names a failure of git. Other errors, cancellation among them, pass through.
func (g Git) Diagnose(err error) error {
	message := timedOut
	if exit, ok := errors.AsType[*exitError](err); ok {
		message = cause(exit.stderr)
	} else if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return unavailable("cannot read %s from %s: %s", g.RefName(), g.URL, message)
}
