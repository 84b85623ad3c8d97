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
)

// PluginPrefix begins the name of every provider's program.
const PluginPrefix = "terraform-provider-"

// Providers returns the programs that init put in dataDir, by the provider's address.
func Providers(dataDir string) (map[string]string, error) {
	installed := filepath.Join(dataDir, "providers")
	// host/namespace/type/version/platform/program
	found, err := fs.Glob(os.DirFS(installed), "*/*/*/*/*/"+PluginPrefix+"*")
	programs := map[string]string{}
	for _, program := range found {
		parts := strings.Split(program, "/")
		if address := path.Join(parts[:3]...); programs[address] == "" && strings.HasPrefix(parts[5], PluginPrefix+parts[2]) {
			programs[address] = filepath.Join(installed, program)
		}
	}
	return programs, err
}

// Override writes a CLI configuration with which the engine runs the given programs as they are, and returns the entry
// for its environment. It is for the commands after init, which has checked the providers against the lock file.
func Override(file string, programs map[string]string) (string, error) {
	var overrides []byte
	for _, address := range slices.Sorted(maps.Keys(programs)) {
		// The CLI's configuration is HCL 1, which quotes as Go does.
		overrides = fmt.Appendf(overrides, "    %q = %q\n", address, filepath.Dir(programs[address]))
	}
	return "TF_CLI_CONFIG_FILE=" + file, os.WriteFile(file, fmt.Appendf(nil, "provider_installation {\n  dev_overrides {\n%s  }\n}\n", overrides), 0o600)
}
