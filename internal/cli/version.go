package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/text"
)

// version is set by the linker in a release. After `go install`, the module's version stands in.
var version string

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the plugin's version", Args: takes, ValidArgsFunction: cobra.NoFileCompletions}
	f := addFormat(command)
	command.Flags().Bool("client", true, "As for kubectl. The cluster is never asked")
	command.RunE = func(*cobra.Command, []string) error {
		built, _ := debug.ReadBuildInfo()
		result := struct {
			Version    string `json:"version"`
			APIVersion string `json:"apiVersion"`
			Platform   string `json:"platform"`
		}{cmp.Or(version, built.Main.Version), v1alpha1.GroupVersion.String(), runtime.GOOS + "/" + runtime.GOARCH}
		return a.print(f, result, func(text.Style) string {
			return "kubectl-silken " + result.Version + " for " + result.APIVersion + ", " + result.Platform + "\n"
		})
	}
	return command
}
