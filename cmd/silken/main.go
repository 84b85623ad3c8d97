// Command silken is the operator, and the process in its runner pods.
package main

import (
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/silken-operator/silken/internal/operator/refusal"
)

func main() {
	// As the default, it also gets what net/http writes to the standard logger.
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	ctrl.SetLogger(logr.FromSlogHandler(refusal.Quietly{Handler: slog.Default().Handler()}))
	root := &cobra.Command{Use: "silken", Short: "A Kubernetes operator for OpenTofu", SilenceUsage: true, SilenceErrors: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(managerCommand(), runnerCommand())
	if err := root.Execute(); err != nil {
		slog.Error("exiting", "err", err)
		os.Exit(1)
	}
}
