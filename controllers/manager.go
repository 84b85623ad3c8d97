// Package controllers puts all the controllers into one manager.
package controllers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers/inuse"
	"github.com/silken-operator/silken/controllers/notifier"
	"github.com/silken-operator/silken/controllers/policy"
	"github.com/silken-operator/silken/controllers/pullrequest"
	"github.com/silken-operator/silken/controllers/run"
	"github.com/silken-operator/silken/controllers/secretrotation"
	"github.com/silken-operator/silken/controllers/trail"
	"github.com/silken-operator/silken/controllers/workspace"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/unreadable"
	"github.com/silken-operator/silken/internal/operator/allowlist"
	"github.com/silken-operator/silken/internal/operator/forge"
	"github.com/silken-operator/silken/internal/operator/queue"
	"github.com/silken-operator/silken/internal/operator/recent"
)

// Options are the operator's settings.
type Options struct {
	// Namespaces confines the operator. None means all.
	Namespaces   []string
	LeaderElect  bool
	ProbeAddress string
	// Shard selects the Workspaces and SecretRotations that this operator works on. Nil means all.
	Shard labels.Selector
	// Limits cap the active Runs.
	Limits queue.Limits
	// Cluster tells this cluster from others that share a state bucket.
	Cluster string
	// SignedRequests is true if an admission policy refuses false signatures on requests.
	SignedRequests bool
	// Scratch is a memory-backed directory.
	Scratch      string
	DefaultState v1alpha1.S3State
	Runner       run.PodDefaults
	Allowed      allowlist.Pods
	Providers    *v1alpha1.Providers
	// EngineMirrors are by the engine's name.
	EngineMirrors map[string]v1alpha1.EngineMirror
}

// NewManager returns a manager that is ready to start.
func NewManager(ctx context.Context, api *rest.Config, options Options) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	shard, lease := options.Shard, "silken.silken.dev"
	if shard == nil || shard.Empty() {
		shard = labels.Everything()
	} else {
		lease = fmt.Sprintf("%.5x.%s", sha256.Sum256([]byte(shard.String())), lease)
	}
	// A copy, since the client must go on reading the files, which are renewed.
	trusted := rest.CopyConfig(api)
	if err := rest.LoadTLSFiles(trusted); err != nil {
		return nil, err
	}
	cluster := cmp.Or(options.Cluster, fmt.Sprintf("%.6x", sha256.Sum256(trusted.CAData)))
	api = rest.CopyConfig(api)
	api.Wrap(unreadable.Tolerate)
	mgr, err := ctrl.NewManager(api, ctrl.Options{
		Scheme:                        scheme,
		Cache:                         cacheOptions(options.Namespaces),
		Client:                        client.Options{FieldOwner: names.ManagedBy},
		Controller:                    config.Controller{SkipNameValidation: new(true), CacheSyncTimeout: 10 * time.Minute},
		Metrics:                       metrics.Options{BindAddress: "0"},
		HealthProbeBindAddress:        options.ProbeAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              lease,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	live, err := client.New(api, client.Options{Scheme: scheme, HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	reports, err := cache.New(api, cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: scheme, Mapper: mgr.GetRESTMapper(), DefaultNamespaces: only(options.Namespaces),
		DefaultLabelSelector: run.ReportLabels().AsSelector(), DefaultTransform: run.SlimReport,
	})
	if err != nil {
		return nil, err
	}
	memory := recent.New(clock.RealClock{})
	cached, events, now := memory.Writing(mgr.GetClient()), mgr.GetEventRecorder(names.ManagedBy), clock.RealClock{}
	cachedRuns, liveRuns := whole[*v1alpha1.Run]{cached, events}, whole[*v1alpha1.Run]{live, events}
	confined := len(options.Namespaces) > 0
	workspaces := &workspace.Reconciler{
		Client: whole[*v1alpha1.Workspace]{cachedRuns, events}, Reader: whole[*v1alpha1.Workspace]{liveRuns, events}, Recent: memory,
		Events: events, Clock: now, Scratch: options.Scratch, Shard: shard, Cluster: cluster, Allowed: options.Allowed,
		Confined: confined, Signed: options.SignedRequests,
		Defaults: workspace.Defaults{
			State: options.DefaultState, KeepWarm: options.Runner.KeepWarm, Parallelism: options.Runner.Parallelism,
			FastStart: options.Runner.FastStart, Providers: options.Providers, EngineMirrors: options.EngineMirrors,
		},
	}
	return mgr, errors.Join(
		mgr.Add(reports),
		workspaces.SetupWithManager(ctx, mgr),
		(&pullrequest.Reconciler{Workspaces: workspaces, Forges: forge.NewPool(now)}).SetupWithManager(mgr),
		(&trail.Reconciler{Workspaces: workspaces}).SetupWithManager(ctx, mgr),
		(&notifier.Reconciler{Client: cached, Reader: whole[*v1alpha1.Notifier]{live, events}, Clock: now, Shard: shard}).SetupWithManager(mgr),
		policy.SetupWithManager(mgr, confined),
		(&run.Reconciler{Client: cachedRuns, Reader: liveRuns, Reports: reports, Recent: memory, Clock: now, Defaults: options.Runner, Allowed: options.Allowed, Limits: options.Limits, Shard: shard}).SetupWithManager(ctx, mgr),
		(&secretrotation.Reconciler{Client: cached, Reader: whole[*v1alpha1.SecretRotation]{live, events}, Recent: memory, Events: events, Clock: now, Shard: shard, Signed: options.SignedRequests}).SetupWithManager(ctx, mgr),
		(&inuse.Reconciler{Client: cached, Events: events, Clock: now}).SetupWithManager(ctx, mgr),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	)
}

func cacheOptions(namespaces []string) cache.Options {
	return cache.Options{
		DefaultNamespaces: only(namespaces),
		// Otherwise one careless read of a Secret would quietly start caching every value in the cluster.
		ReaderFailOnMissingInformer: true,
		NewInformer:                 newInformer,
		DefaultTransform:            slim,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: {Label: labels.SelectorFromSet(labels.Set{names.ManagedByLabel: names.ManagedBy})},
			// History, with its reports, is ten times the size of all else.
			&v1alpha1.Run{}:     {Label: without(v1alpha1.ArchivedLabel)},
			&corev1.ConfigMap{}: {Label: without(v1alpha1.WorkspaceLabel)},
		},
	}
}

// only confines a cache to some namespaces. None means all.
func only(namespaces []string) map[string]cache.Config {
	if len(namespaces) == 0 {
		return nil
	}
	confined := map[string]cache.Config{}
	for _, namespace := range namespaces {
		confined[namespace] = cache.Config{}
	}
	return confined
}

func without(label string) labels.Selector {
	absent, _ := labels.NewRequirement(label, selection.DoesNotExist, nil) // The label is a valid constant.
	return labels.NewSelector().Add(*absent)
}

// slim drops what the cache has no use for. A Secret's annotations must go:
// last-applied-configuration holds its values.
func slim(cached any) (any, error) {
	if object, ok := cached.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
	if object, ok := cached.(*metav1.PartialObjectMetadata); ok {
		object.Annotations = nil
	}
	return cached, nil
}

// No request of the operator's uses this verb. By it the chart's admission policy knows an operator,
// of any release, from someone who would forge a Run or its approval.
//
// +kubebuilder:rbac:groups=silken.dev,resources=runs,verbs=approve
