package main

import (
	"errors"
	"os"
	"os/signal"
	goruntime "runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner"
)

// doneFlag tells a warm runner which Run it has done.
const doneFlag = "done"

func runnerCommand() *cobra.Command {
	r := &runner.Runner{Log: os.Stdout}
	var done, version string
	cmd := &cobra.Command{
		Use: "runner RUN", Short: "Do a Run, and those that follow it, in a pod that the manager made", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if version != contract.Version {
				return errors.New("this runner is not of the operator's release: build runner.image on the operator's image")
			}
			// Further signals stay caught, so that none can cut the engine's graceful stop short.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
			defer stop()
			// This counts as live and is never touched, so it takes no memory itself, and a small Run ends before a collection is due.
			defer goruntime.KeepAlive(make([]byte, 16<<20))
			if err := connect(r); err != nil {
				return err
			}
			run := args[0]
			if done != "" {
				if run = r.Next(ctx, done); run == "" {
					return nil
				}
			}
			if stay, err := r.Serve(ctx, run); !stay {
				return err
			}
			if err := r.Reset(); err != nil || ctx.Err() != nil {
				return err
			}
			return startAfresh(run)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&version, "contract", "", "version of the contract that the operator keeps to")
	flags.StringVar(&r.Namespace, "namespace", "", "namespace of the Runs")
	flags.StringVar(&r.Pod, "pod", "", "name of this pod")
	flags.StringVar(&done, doneFlag, "", "the Run that this pod did last, if it is waiting for another")
	flags.DurationVar(&r.KeepWarm, "keep-warm", 0, "how long to wait for another Run")
	flags.StringVar(&r.DiskDir, "disk-dir", "", "directory for code and providers")
	flags.StringVar(&r.MemoryDir, "memory-dir", "", "memory-backed directory for plans and credentials")
	flags.StringVar(&r.TokenDir, "token-dir", "", "directory of the projected ServiceAccount tokens")
	flags.DurationVar(&r.Grace, "grace", time.Minute, "how long the engine may take to stop")
	for _, name := range []string{"namespace", "pod", "disk-dir", "memory-dir"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}

// startAfresh replaces this process with a new one, which is the only way to be sure that no secret is left in its memory.
func startAfresh(done string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := slices.DeleteFunc(slices.Clone(os.Args), func(arg string) bool { return strings.HasPrefix(arg, "--"+doneFlag+"=") })
	return syscall.Exec(self, append(args, "--"+doneFlag+"="+done), os.Environ())
}

func connect(r *runner.Runner) error {
	api, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	r.APIToken = secret.New(api.BearerToken)
	if r.Host, err = os.Hostname(); err != nil {
		return err
	}
	r.Client, err = runnerClient(api)
	return err
}

// runnerClient knows its kinds beforehand, which spares each run the discovery requests.
func runnerClient(api *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("Run"), meta.RESTScopeNamespace)
	for _, kind := range []string{"Secret", "ConfigMap", "Pod"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	// The API server does its own limiting, and the client's default would slow a run with many inputs.
	api.QPS = -1
	return client.NewWithWatch(api, client.Options{Scheme: scheme, Mapper: mapper})
}
