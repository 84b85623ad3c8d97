package tofu

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const installation = "provider_installation"

// Override makes further commands run the given programs as they are, in place of hashing the installed ones again.
// It is for after init, which has checked them against the lock file. The rest of the CLI's configuration stays,
// since a backend or a provider may have its credentials there.
func (s *Session) Override(providers map[string]Provider) error {
	dirs := map[string]string{}
	for address, provider := range providers {
		dirs[address] = filepath.Dir(provider.Program)
	}
	file, config := filepath.Join(s.PlanDir, "installed.tofurc"), withOverrides(s.cliConfig(), dirs)
	s.Env = append(s.Env, "TF_CLI_CONFIG_FILE="+file)
	return os.WriteFile(file, config, 0o600)
}

// cliConfig is empty if there is none that can be read, which init has reported.
func (s *Session) cliConfig() []byte {
	var file string
	for _, name := range []string{"TERRAFORM_CONFIG=", "TF_CLI_CONFIG_FILE="} {
		for _, entry := range s.Env {
			if path, found := strings.CutPrefix(entry, name); found && path != "" {
				file = path
			}
		}
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(s.Dir, file)
	}
	text, _ := os.ReadFile(file)
	return bytes.TrimPrefix(text, []byte("\uFEFF"))
}

// withOverrides takes either of the configuration's two syntaxes.
func withOverrides(config []byte, dirs map[string]string) []byte {
	var settings map[string]json.RawMessage
	if json.Unmarshal(config, &settings) == nil && settings != nil {
		settings[installation], _ = json.Marshal(map[string][]map[string]string{"dev_overrides": {dirs}}) // Strings always encode.
		config, _ = json.Marshal(settings)
		return config
	}
	// The engine takes only one such block, and ignores one of another name.
	config = bytes.ReplaceAll(config, []byte(installation), []byte("earlier_"+installation))
	config = fmt.Appendf(config, "\n%s {\n  dev_overrides {\n", installation)
	for _, address := range slices.Sorted(maps.Keys(dirs)) {
		// This is HCL 1, which quotes as Go does.
		config = fmt.Appendf(config, "    %q = %q\n", address, dirs[address])
	}
	return append(config, "  }\n}\n"...)
}
