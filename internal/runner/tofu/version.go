package tofu

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/hashicorp/go-version"
)

// identifying is how much of a program tells it from others: Go puts a hash of the whole near the start.
const identifying = 64 << 10

// versionOf asks a program, unless the image has noted its answer. That spares each new pod a start of the engine.
func versionOf(ctx context.Context, path string) (*version.Version, error) {
	out, err := notedVersion(path)
	if err != nil {
		cmd := exec.CommandContext(ctx, path, "version", "-json")
		// Terraform would ask its makers whether it is out of date.
		cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
		if out, err = cmd.Output(); err != nil {
			return nil, fmt.Errorf("running %s version: %w", path, err)
		}
	}
	var reported struct {
		Version string `json:"terraform_version"`
	}
	if err := json.Unmarshal(out, &reported); err != nil {
		return nil, fmt.Errorf("reading the version of %s: %w", path, err)
	}
	return version.NewVersion(reported.Version)
}

// notedVersion reads the file that the Dockerfile writes. Its name fits no other program that a later layer puts in that place.
func notedVersion(path string) ([]byte, error) {
	program, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	start := sha256.New()
	if _, err := io.Copy(start, io.LimitReader(program, identifying)); err != nil {
		return nil, err
	}
	return os.ReadFile(fmt.Sprintf("%s.%x.json", path, start.Sum(nil)))
}
