package source

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"
)

// inherited is all that git sees of this process's environment.
var inherited = []string{
	"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTPS_PROXY", "https_proxy", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
}

const maxStderrBytes = 64 << 10

// client runs git with one repository's credentials, which last until close.
type client struct {
	source Git
	// home has the credentials, and dir is where git runs.
	home, dir string
	env       []string
	// memoryLimit, unless it is zero, is how many bytes git and each of its helpers may allocate.
	memoryLimit int
}

func (g Git) newClient(ctx context.Context, scratch string) (_ *client, err error) {
	if g.Auth, err = g.LogIn(ctx); err != nil {
		return nil, err
	}
	home, err := freshDir(scratch, "git-"+rand.Text())
	if err != nil {
		return nil, err
	}
	c := &client{source: g, home: home, dir: home}
	if c.env, err = g.writeCredentials(c.home); err != nil {
		c.close()
		return nil, err
	}
	c.env = append(c.env,
		"HOME="+c.home,        // curl would read the real home's .netrc
		"GIT_DIR="+os.DevNull, // git would read the configuration of a repository around scratch
		"LC_ALL=C",            // Diagnose reads the messages
		"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120")
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			c.env = append(c.env, name+"="+value)
		}
	}
	// Go reads these two, and git only its own spelling.
	if proxy := os.Getenv("HTTP_PROXY"); proxy != "" && os.Getenv("http_proxy") == "" {
		c.env = append(c.env, "http_proxy="+proxy)
	}
	if bundle := os.Getenv("SSL_CERT_FILE"); bundle != "" && g.auth(keyCA) == "" {
		c.env = append(c.env, "GIT_SSL_CAINFO="+bundle)
	}
	return c, nil
}

func (c *client) close() { _ = os.RemoveAll(c.home) }

// exitError is a git command that failed. Its stderr holds the server's words,
// so only Diagnose may turn it into a message.
type exitError struct{ stderr string }

func (*exitError) Error() string { return "git failed" }

// run runs git and hands its output to read, which may be nil. An error from read stops git.
func (c *client) run(ctx context.Context, read func(io.Reader) error, args ...string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stderr tail
	cmd := exec.CommandContext(ctx, "git", args...)
	if c.memoryLimit > 0 && cmd.Err == nil {
		// Go cannot limit a child alone. A thread's stack counts as data, so that is fixed too.
		script := fmt.Sprintf(`ulimit -s 2048 && ulimit -d %d && exec git "$@"`, c.memoryLimit>>10)
		cmd = exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "git"}, args...)...)
	}
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, c.env, &stderr
	// In a session of its own, git has no terminal to prompt on, and its helpers can be killed with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("running git: %w", err)
	}
	if read != nil {
		if err := read(stdout); err != nil {
			stop(err)
		}
	}
	_, _ = io.Copy(io.Discard, stdout)
	err = cmd.Wait()
	if err != nil {
		reap(cmd.Process.Pid)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return &exitError{stderr: string(stderr)}
	}
	return err
}

// reap collects the helpers that a dead git left behind. In a container this
// process is PID 1 and inherits them, so each would stay a zombie for ever.
func reap(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for {
		if _, err := syscall.Wait4(-group, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// tail keeps the end of what is written to it, since a server can send any amount.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxStderrBytes):]
	return len(p), nil
}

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
		"ssh cannot run as a user that the image does not know; add libnss-unknown to the image, or use an https:// URL"},
	{regexp.MustCompile(`'lfs' is not a git command`), "the image has no git-lfs program; add one, or unset source.git.lfs"},
	{regexp.MustCompile(`(?i)failed to fetch some objects|batch response`),
		"the files in Git LFS cannot be fetched; check that they were pushed, and that the credentials may read them"},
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
