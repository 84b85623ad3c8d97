package relay

import (
	"bufio"
	"encoding/gob"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

// IsShim reports whether the engine started this program, by the given name, in a provider's place.
func IsShim(name string) bool { return strings.HasPrefix(filepath.Base(name), tofu.PluginPrefix) }

func shimSocket(shim string) string { return filepath.Join(filepath.Dir(shim), "socket") }

// Shim is the process that the engine takes for a provider. It tells the relay how it was started, prints the
// handshake and then the provider's log, and returns when the relay is done with that provider.
func Shim(name string) error {
	dir, err := syscall.Getwd()
	if err != nil {
		return err
	}
	relay, err := net.Dial("unix", shimSocket(name))
	if err != nil {
		return err
	}
	defer relay.Close()
	if err := gob.NewEncoder(relay).Encode(launch{Dir: dir, Env: os.Environ()}); err != nil {
		return err
	}
	answer := bufio.NewReader(relay)
	handshake, err := answer.ReadString('\n')
	if err != nil {
		return err
	}
	if _, err := os.Stdout.WriteString(handshake); err != nil {
		return err
	}
	_, err = io.Copy(os.Stderr, answer)
	return err
}
