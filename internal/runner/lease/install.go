// Package lease closes the ephemeral resources that the engine leaves open.
//
// OpenTofu closes an ephemeral resource only after everything that uses it has succeeded. When an apply fails
// or is stopped, a lease on a credential stays live until it expires. So in a module that has ephemeral
// resources, the engine reaches each provider through a relay. The relay passes every call on unchanged,
// notes which resources are open, and closes those that are left when the engine shuts the provider down.
// It also tells the runner what they gave, since the redactor has no other way to learn that.
package lease

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

const (
	// targetLink, beside each relay, leads to its provider.
	targetLink = "provider"
	// dirVariable names the directory of the files through which relays talk to the runner. The engine hides their own output.
	dirVariable = "SILKEN_RELAY_DIR"
	// reportFile says what they closed, and openedFile has the strings that ephemeral resources gave, a quoted one a line.
	reportFile, openedFile = "report", "opened"
)

// Relays are the relays of one working copy.
type Relays struct {
	// Env makes the engine use them. It is for the commands after init, which has verified the providers.
	Env []string
	dir string
	// read is how much of openedFile has been returned.
	read int
}

// Install sets up, under dir, a relay for each provider that init put in dataDir.
// dir must be in memory. self is a program that calls Serve when IsRelay says so.
func Install(dataDir, dir, self string) (*Relays, error) {
	programs, err := tofu.Providers(dataDir)
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	for address, program := range programs {
		home := filepath.Join(dir, address)
		programs[address] = filepath.Join(home, tofu.PluginPrefix+path.Base(address))
		if err := errors.Join(os.MkdirAll(home, 0o700), os.Symlink(self, programs[address]), os.Symlink(program, filepath.Join(home, targetLink))); err != nil {
			return nil, err
		}
	}
	override, err := tofu.Override(filepath.Join(dir, "tofurc"), programs)
	// The relay has to read the calls. They go over a socket in a directory that only this pod sees.
	relays := &Relays{dir: dir, Env: []string{override, "TF_DISABLE_PLUGIN_TLS=1", dirVariable + "=" + dir}}
	return relays, errors.Join(err, os.WriteFile(filepath.Join(dir, reportFile), nil, 0o600), os.WriteFile(filepath.Join(dir, openedFile), nil, 0o600))
}

// Report returns what the relays have had to close, a line for each.
func (r *Relays) Report() (string, error) {
	text, err := os.ReadFile(filepath.Join(r.dir, reportFile))
	return strings.TrimSpace(string(text)), err
}

// Opened returns the values that ephemeral resources have given since the last call. A relay notes them
// before the engine sees them, so they are known before any output can hold them.
func (r *Relays) Opened() []secret.Value {
	file := filepath.Join(r.dir, openedFile)
	if info, err := os.Stat(file); err != nil || info.Size() <= int64(r.read) {
		return nil
	}
	text, _ := os.ReadFile(file)
	var values []secret.Value
	for line := range strings.Lines(string(text[min(r.read, len(text)):])) {
		quoted, whole := strings.CutSuffix(line, "\n")
		if value, err := strconv.Unquote(quoted); whole && err == nil {
			values = append(values, secret.New(value))
		}
		if whole {
			r.read += len(line)
		}
	}
	return values
}

// IsRelay reports whether the engine started this program, by the given name, in a provider's place.
func IsRelay(name string) bool { return strings.HasPrefix(filepath.Base(name), tofu.PluginPrefix) }
