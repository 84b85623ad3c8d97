//go:build integration

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const backendFile = `terraform {
  backend "s3" {
    bucket         = %q
    key            = "by-hand/%s.tfstate"
    use_lockfile   = true
    use_path_style = true
  }
}
`

// terminal is a person who rotates the password with the engine alone.
type terminal struct{ deployment }

// step is one command. Its CPU time includes that of its providers.
type step struct{ took, cpu time.Duration }

func sum(steps []step) (total time.Duration) {
	for _, step := range steps {
		total += step.took
	}
	return total
}

func (t *terminal) baseline(ctx context.Context) ([]step, error) {
	password := rand.Text()
	steps, err := applyByHand(ctx, t.name, t.mainTF,
		"TF_VAR_name="+t.name, "TF_VAR_region="+t.region, "TF_VAR_password="+password, fmt.Sprint("TF_VAR_password_version=", time.Now().Unix()))
	if err != nil {
		return nil, err
	}
	return steps, t.holds(ctx, password)
}

// applyByHand is init, plan and apply in a fresh directory. state names the module's.
func applyByHand(ctx context.Context, state, mainTF string, env ...string) (steps []step, _ error) {
	dir, err := os.MkdirTemp("", "silken-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string]string{"main.tf": mainTF, "backend.tf": fmt.Sprintf(backendFile, stateBucket, state)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	// Nothing else is inherited: the Makefile's GOGC would speed up this engine, as a person's shell does not.
	env = append(env, "HOME="+dir, "PATH="+os.Getenv("PATH"), "TF_CLI_CONFIG_FILE="+os.Getenv("TF_CLI_CONFIG_FILE"), "TF_INPUT=0")
	for name, value := range awsEnvironment() {
		env = append(env, name+"="+value)
	}
	for _, args := range [][]string{{"init"}, {"plan", "-out=plan"}, {"apply", "plan"}} {
		cmd := exec.CommandContext(ctx, "tofu", args...)
		cmd.Dir, cmd.Env = dir, env
		// A killed engine would leave its lock in the next benchmark's way.
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		began := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("tofu %s: %w\n%s", args[0], err, out)
		}
		steps = append(steps, step{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()})
	}
	return steps, nil
}
