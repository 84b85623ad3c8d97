package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/controllers/metrics"
	"github.com/silken-operator/silken/controllers/run"
)

// runnerFlags are the flags that say what runners get by default.
type runnerFlags struct {
	image, pullPolicy, resources, defaults string
	pullSecrets                            []string
}

// fill reads the flags into options. A flag for one setting wins over --runner-defaults.
func (f runnerFlags) fill(options *controllers.Options) error {
	var defaults struct {
		v1alpha1.Runner
		Providers     *v1alpha1.Providers              `json:"providers"`
		EngineMirrors map[string]v1alpha1.EngineMirror `json:"engineMirrors"`
	}
	if err := yaml.UnmarshalStrict([]byte(f.defaults), &defaults); err != nil {
		return fmt.Errorf("--runner-defaults: %w", err)
	}
	for engine := range defaults.EngineMirrors {
		if engine != "tofu" && engine != "terraform" {
			return fmt.Errorf("--runner-defaults: engineMirrors has %q: use tofu or terraform", engine)
		}
	}
	defaults.Image = f.image
	if f.resources != "" {
		defaults.Resources = nil
		if err := yaml.UnmarshalStrict([]byte(f.resources), &defaults.Resources); err != nil {
			return fmt.Errorf("--runner-resources: %w", err)
		}
	}
	if len(f.pullSecrets) > 0 {
		defaults.ImagePullSecrets = nil
	}
	for _, name := range f.pullSecrets {
		defaults.ImagePullSecrets = append(defaults.ImagePullSecrets, v1alpha1.LocalReference{Name: name})
	}
	options.Runner = run.PodDefaults{Runner: defaults.Runner, PullPolicy: corev1.PullPolicy(f.pullPolicy)}
	options.Providers, options.EngineMirrors = defaults.Providers, defaults.EngineMirrors
	if err := options.Runner.Check(); err != nil {
		return fmt.Errorf("--runner-defaults: %w", err)
	}
	return nil
}

func managerCommand() *cobra.Command {
	var (
		options                        = controllers.Options{Scratch: os.TempDir()}
		runners                        runnerFlags
		shard, metricsAddress, certDir string
	)
	cmd := &cobra.Command{
		Use: "manager", Short: "Run the controllers", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if options.Shard, err = labels.Parse(shard); err != nil {
				return fmt.Errorf("--watch-label-selector: %w", err)
			}
			if options.Limits.Total < 1 || options.Limits.PerNamespace < 1 {
				return errors.New("--max-concurrent-runs and --max-concurrent-runs-per-namespace must be at least 1")
			}
			if err := runners.fill(&options); err != nil {
				return err
			}
			return manage(options, metricsAddress, certDir)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&runners.image, "runner-image", "", "image of runner pods")
	flags.StringVar(&runners.pullPolicy, "runner-image-pull-policy", string(corev1.PullIfNotPresent), "pull policy of that image")
	flags.StringSliceVar(&runners.pullSecrets, "runner-image-pull-secrets", nil, "pull secrets, which must exist in each Workspace's namespace")
	flags.StringVar(&runners.resources, "runner-resources", "", "default requests and limits of runner pods, as JSON")
	flags.StringVar(&runners.defaults, "runner-defaults", "{}", "defaults for a Workspace's spec.runner, with providers and engineMirrors beside them, as JSON")
	flags.StringSliceVar((*[]string)(&options.Allowed.ServiceAccounts), "allowed-service-accounts", nil, "those that a Workspace may name, as [namespace/]name[*] (default: all)")
	flags.StringSliceVar((*[]string)(&options.Allowed.Images), "allowed-images", nil, "those that a Workspace may name, as image[*] (default: all)")
	flags.StringSliceVar((*[]string)(&options.Allowed.VolumeTypes), "allowed-volume-types", nil, "those that a Workspace may mount (default: all)")
	flags.StringVar(&options.DefaultState.Bucket, "default-state-bucket", "", "bucket for Workspaces that name none")
	flags.StringVar(&options.DefaultState.Region, "default-state-region", "", "region of that bucket")
	flags.StringVar(&options.DefaultState.Endpoint, "default-state-endpoint", "", "URL of that bucket's store, if it is not AWS")
	stateSwitch := func(into **bool, name, usage string) {
		flags.BoolFunc("default-state-"+name, usage, func(text string) error {
			// Off is left unset, since what is set counts in every Run's digest.
			on, err := strconv.ParseBool(text)
			if *into = nil; on {
				*into = &on
			}
			return err
		})
	}
	stateSwitch(&options.DefaultState.UsePathStyle, "use-path-style", "put that bucket in the URL's path")
	stateSwitch(&options.DefaultState.Encrypt, "encrypt", "ask that store to encrypt each object")
	stateSwitch(&options.DefaultState.SkipObjectTags, "skip-object-tags", "send that store no tags")
	stateSwitch(&options.DefaultState.SkipS3Checksum, "skip-s3-checksum", "send that store no checksums")
	flags.StringSliceVar(&options.Namespaces, "namespaces", nil, "the only namespaces to work in (default: all)")
	flags.StringVar(&shard, "watch-label-selector", "", "work only on the Workspaces and SecretRotations that match (default: all)")
	flags.IntVar(&options.Limits.Total, "max-concurrent-runs", 20, "how many runner pods there may be, warm ones included")
	flags.IntVar(&options.Limits.PerNamespace, "max-concurrent-runs-per-namespace", 10, "how many Runs may be active in one namespace")
	flags.StringVar(&options.Cluster, "cluster-name", "", "what tells this cluster from others that share a state bucket (default: a hash of its CA certificate)")
	flags.BoolVar(&options.SignedRequests, "signed-requests", false, "record signed names as verified, because the chart's approvalPolicy refuses false ones")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "work only while holding the lease")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz")
	flags.StringVar(&metricsAddress, "metrics-bind-address", "0", "address of /metrics, served over TLS to those whom the API server allows, or 0 for none")
	flags.StringVar(&certDir, "metrics-cert-dir", "", "directory with its tls.crt and tls.key (default: a self-signed certificate)")
	cobra.CheckErr(cmd.MarkFlagRequired("runner-image"))
	return cmd
}

// paceCollection sets how often garbage is collected, for as long as its result is kept.
func paceCollection() []byte {
	// The heap is nearly all cache, which the default would double for garbage that comes slowly.
	debug.SetGCPercent(25)
	// A small heap would then be collected after every few requests. This counts as live, and is never touched, so it takes no memory itself.
	const ballast = 48 << 20
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), math.MaxInt64-ballast) + ballast)
	return make([]byte, ballast)
}

func manage(options controllers.Options, metricsAddress, certDir string) error {
	klog.SetLogger(ctrl.Log)
	log.SetOutput(serverLog{log.Writer()})
	if os.Getenv("GOGC") == "" {
		defer runtime.KeepAlive(paceCollection())
	}
	api, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	if api.Proxy == nil && os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		// The proxy variables are for git and OCI hosts, forges and Notifiers.
		api.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
	ctx := ctrl.SetupSignalHandler()
	mgr, err := controllers.NewManager(ctx, api, options)
	if err != nil {
		return err
	}
	// A replica whose cache has filled can reach the API server, finds the CRDs, may read them and could take over.
	// Leading is no part of readiness, or a rollout would wait for ever.
	ready := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), time.Second)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cache has not filled")
		}
		return nil
	}
	err = errors.Join(mgr.AddReadyzCheck("cache", ready), metrics.Register(ctx, mgr, ctrlmetrics.Registry, options.Shard), metrics.Serve(mgr, metricsAddress, certDir))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// serverLog passes on only what net/http logs as a server. As a client, it would quote what a tenant's server sends out of turn.
type serverLog struct{ io.Writer }

func (l serverLog) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte("http: ")) {
		return l.Writer.Write(line)
	}
	return len(line), nil
}
