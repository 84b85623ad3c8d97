package source

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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
	home   string
	env    []string
	// memoryLimit, unless it is zero, is how many bytes git and each of its helpers may allocate.
	memoryLimit int
}

func (g Git) newClient(scratch string) (*client, error) {
	home, err := freshDir(scratch, "git-"+rand.Text())
	if err != nil {
		return nil, err
	}
	c := &client{source: g, home: home}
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
	cmd.Dir, cmd.Env, cmd.Stderr = c.home, c.env, &stderr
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
