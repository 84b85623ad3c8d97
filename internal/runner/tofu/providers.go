package tofu

import (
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
		if _, seen := providers[address]; seen || !isProgramOf(parts[2], parts[5]) {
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

// isProgramOf follows the engine: the name may go on with a version or an extension.
func isProgramOf(provider, file string) bool {
	rest, found := strings.CutPrefix(file, shim.Prefix+provider)
	return found && (rest == "" || rest[0] == '_' || rest[0] == '.')
}
