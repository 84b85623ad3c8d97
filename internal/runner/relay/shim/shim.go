// Package shim is the process that the engine takes for a provider. It tells the relay how it was started,
// prints the handshake and then the provider's log, and ends when the relay is done with that provider.
//
// A program that imports this package becomes a shim, before main, if it is run by a provider's name. The engine starts
// four for one apply, and initialising the rest of Silken would take each longer than a small provider needs to start.
// A package is initialised soon after its imports, so this one must import nothing that needs more than syscall.
package shim

import (
	"errors"
	"strings"
	"syscall"
)

const (
	// Prefix begins the name of every provider's program.
	Prefix = "terraform-provider-"
	// Socket is the name of the relay's, which is beside the link that the shim is run by.
	Socket = "socket"
	// End follows the directory and each entry of the environment. One more ends the list.
	End = "\x00"
)

func init() {
	name := ownName()
	slash := strings.LastIndexByte(name, '/') + 1
	if !strings.HasPrefix(name[slash:], Prefix) {
		return
	}
	if err := run(name[:slash] + Socket); err != nil {
		// The engine quotes a first line that is no handshake.
		_ = write(syscall.Stdout, "reaching Silken's relay: "+err.Error()+"\n")
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// ownName is os.Args[0], or "" on a system that runs no runner.
func ownName() string {
	file, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(file)
	command, _ := read(file)
	name, _, _ := strings.Cut(command, "\x00")
	return name
}

func run(socket string) error {
	dir, err := syscall.Getwd()
	if err != nil {
		return err
	}
	relay, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := syscall.Connect(relay, &syscall.SockaddrUnix{Name: socket}); err != nil {
		return err
	}
	if err := write(relay, strings.Join(append([]string{dir}, syscall.Environ()...), End)+End+End); err != nil {
		return err
	}
	for to := syscall.Stdout; ; {
		text, err := read(relay)
		if text == "" {
			return err
		}
		if handshake, log, whole := strings.Cut(text, "\n"); whole && to == syscall.Stdout {
			if err := write(to, handshake+"\n"); err != nil {
				return err
			}
			to, text = syscall.Stderr, log
		}
		if err := write(to, text); err != nil {
			return err
		}
	}
}

// read returns "" at the end of the input.
func read(from int) (string, error) {
	var buffer [16 << 10]byte
	for {
		if n, err := syscall.Read(from, buffer[:]); !errors.Is(err, syscall.EINTR) {
			return string(buffer[:max(n, 0)]), err
		}
	}
}

func write(to int, text string) error {
	for text != "" {
		n, err := syscall.Write(to, []byte(text))
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		text = text[max(n, 0):]
	}
	return nil
}
