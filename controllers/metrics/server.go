// Package metrics serves Prometheus metrics about Workspaces, Runs and SecretRotations.
// It only watches the manager's cache, so no controller knows of it.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Serve has the manager serve controller-runtime's registry over TLS to those who may get /metrics.
// If certDir has no tls.crt and tls.key, the certificate is self-signed.
func Serve(mgr ctrl.Manager, address, certDir string) error {
	endpoint, err := server.NewServer(server.Options{
		BindAddress: address, SecureServing: true, CertDir: certDir, FilterProvider: newGuard,
	}, mgr.GetConfig(), mgr.GetHTTPClient())
	if endpoint == nil {
		return err
	}
	return mgr.Add(endpoint)
}

// Register puts the metrics of one shard in the registry for as long as the manager leads,
// so that a sum over all replicas counts everything once.
func Register(ctx context.Context, mgr ctrl.Manager, registry prometheus.Registerer, selector labels.Selector) error {
	// Asking for the informers now makes a standby fill its cache too, and its readiness depend on that.
	runs, errRuns := mgr.GetCache().GetInformer(ctx, &v1alpha1.Run{})
	_, errWorkspaces := mgr.GetCache().GetInformer(ctx, &v1alpha1.Workspace{})
	rotations, errRotations := mgr.GetCache().GetInformer(ctx, &v1alpha1.SecretRotation{})
	leader := prometheus.NewGauge(prometheus.GaugeOpts{Name: "silken_leader", Help: "1 on the replica that leads, and 0 on a standby."})
	if err := errors.Join(errRuns, errWorkspaces, errRotations, registry.Register(leader)); err != nil {
		return err
	}
	own := shard{cache: mgr.GetCache(), selector: selector}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return lead(ctx, own, runs, rotations, registry, leader)
	}))
}

func lead(ctx context.Context, own shard, runs, rotations cache.Informer, registry prometheus.Registerer, leader prometheus.Gauge) error {
	counted := newTally(clock.RealClock{})
	handler, err := runs.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { counted.appeared(object.(*v1alpha1.Run)) },
		UpdateFunc: func(before, after any) {
			if run := after.(*v1alpha1.Run); own.has(ctx, run) {
				counted.changed(before.(*v1alpha1.Run), run)
			}
		},
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				delete(counted.born, name)
			}
		},
	})
	if err != nil {
		return err
	}
	rotationHandler, err := rotations.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if rotation := after.(*v1alpha1.SecretRotation); own.selector.Matches(labels.Set(rotation.Labels)) {
			counted.rotationChanged(before.(*v1alpha1.SecretRotation), rotation)
		}
	}})
	if err != nil {
		return err
	}
	for _, collector := range append(counted.collectors(), gauges{own, clock.RealClock{}}) {
		if err := registry.Register(collector); err != nil {
			return err
		}
		defer registry.Unregister(collector)
	}
	if toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced, rotationHandler.HasSynced) {
		leader.Set(1)
	}
	<-ctx.Done()
	leader.Set(0)
	return errors.Join(runs.RemoveEventHandler(handler), rotations.RemoveEventHandler(rotationHandler))
}

const reviewTimeout = 10 * time.Second

// newGuard lets a request through if the API server knows its bearer token and allows its owner to get the path.
//
// controller-runtime's filters package does the same through k8s.io/apiserver. Every runner is this same program,
// so each would pay for loading and initialising that on every start, and each build for compiling it.
func newGuard(config *rest.Config, httpClient *http.Client) (server.Filter, error) {
	config = rest.CopyConfig(config)
	// Anyone who can reach the port can cause a review, so the API server must not get them at any rate.
	config.QPS, config.Burst, config.RateLimiter = 10, 30, nil
	api, err := kubernetes.NewForConfigAndClient(config, httpClient)
	return func(log logr.Logger, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch status, err := review(api, r); {
			case err != nil:
				const problem = "cannot review the request: check that the operator is bound to the ClusterRole system:auth-delegator"
				log.Error(err, problem)
				http.Error(w, problem, http.StatusServiceUnavailable)
			case status == http.StatusUnauthorized:
				w.Header().Set("WWW-Authenticate", "Bearer")
				http.Error(w, "send a bearer token that the API server accepts", status)
			case status == http.StatusForbidden:
				http.Error(w, "the token's owner needs the verb get on the non-resource URL /metrics", status)
			default:
				next.ServeHTTP(w, r)
			}
		}), nil
	}, err
}

// review returns the HTTP status that a request deserves.
func review(api kubernetes.Interface, r *http.Request) (int, error) {
	header := strings.Fields(r.Header.Get("Authorization"))
	if len(header) != 2 || !strings.EqualFold(header[0], "Bearer") {
		return http.StatusUnauthorized, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	token, err := api.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: header[1]},
	}, metav1.CreateOptions{})
	if err != nil || !token.Status.Authenticated {
		return http.StatusUnauthorized, err
	}
	user, extra := token.Status.User, map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	access, err := api.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
			NonResourceAttributes: &authorizationv1.NonResourceAttributes{Path: r.URL.Path, Verb: "get"},
		},
	}, metav1.CreateOptions{})
	if err != nil || !access.Status.Allowed {
		return http.StatusForbidden, err
	}
	return http.StatusOK, nil
}
