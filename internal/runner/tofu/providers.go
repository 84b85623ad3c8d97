package tofu

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"

	"github.com/silken-operator/silken/internal/runner/relay/shim"
)

// Provider is one that init has installed.
type Provider struct {
	Program string
	// Checksum is its address and version, and the hashes that init has checked it against. It is empty if there are none.
	Checksum string
}

type lockFile struct {
	Providers []struct {
		Address string   `hcl:"address,label"`
		Version string   `hcl:"version"`
		Hashes  []string `hcl:"hashes,optional"`
		Rest    hcl.Body `hcl:",remain"`
	} `hcl:"provider,block"`
	Rest hcl.Body `hcl:",remain"`
}

// Providers returns those that init put in dataDir, by address.
func (s *Session) Providers(dataDir string) (map[string]Provider, error) {
	installed := filepath.Join(dataDir, "providers")
	// host/namespace/type/version/platform/program
	found, err := fs.Glob(os.DirFS(installed), "*/*/*/*/*/"+shim.Prefix+"*")
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var lock lockFile
	if err := hclsimple.DecodeFile(filepath.Join(s.Dir, ".terraform.lock.hcl"), nil, &lock); err != nil {
		return nil, err
	}
	providers := map[string]Provider{}
	for _, program := range found {
		parts := strings.Split(program, "/")
		address := path.Join(parts[:3]...)
		if _, seen := providers[address]; seen || !strings.HasPrefix(parts[5], shim.Prefix+parts[2]) {
			continue
		}
		provider := Provider{Program: filepath.Join(installed, program)}
		for _, locked := range lock.Providers {
			if locked.Address == address && locked.Version == parts[3] && len(locked.Hashes) > 0 {
				provider.Checksum = strings.Join(append([]string{path.Dir(program)}, locked.Hashes...), " ")
			}
		}
		providers[address] = provider
	}
	return providers, nil
}

// QuietLogs is the environment with which providers do not write the debug logs that the engine would throw away.
func QuietLogs(providers map[string]Provider) []string {
	env := []string{"TF_LOG_SDK=off"}
	for _, address := range slices.Sorted(maps.Keys(providers)) {
		env = append(env, "TF_LOG_PROVIDER_"+strings.ToUpper(strings.ReplaceAll(path.Base(address), "-", "_"))+"=off")
	}
	return env
}

// Override makes further commands run the given programs as they are, in place of hashing the installed ones again.
// It replaces the CLI's configuration, and is for after init, which has checked the providers against the lock file.
func (s *Session) Override(providers map[string]Provider) error {
	var overrides []byte
	for _, address := range slices.Sorted(maps.Keys(providers)) {
		// The CLI's configuration is HCL 1, which quotes as Go does.
		overrides = fmt.Appendf(overrides, "    %q = %q\n", address, filepath.Dir(providers[address].Program))
	}
	file := filepath.Join(s.PlanDir, "installed.tofurc")
	s.Env = append(s.Env, "TF_CLI_CONFIG_FILE="+file)
	return os.WriteFile(file, fmt.Appendf(nil, "provider_installation {\n  dev_overrides {\n%s  }\n}\n", overrides), 0o600)
}
