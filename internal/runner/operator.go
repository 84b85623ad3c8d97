package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
)

const (
	// patience is how long a runner keeps trying an API server that does not answer.
	patience = 5 * time.Minute
	// attempt bounds one request.
	attempt = 10 * time.Second
)

// operator is the way to the operator: the objects that it has given one Run. Requests wait out an outage.
type operator struct {
	api                 client.WithWatch
	namespace, run, pod string
}

// ReadSecret returns nothing for a Secret that does not exist.
func (o operator) ReadSecret(ctx context.Context, name string) (map[string][]byte, error) {
	holder := &corev1.Secret{}
	err := persist(ctx, func(ctx context.Context) error {
		return o.api.Get(ctx, client.ObjectKey{Namespace: o.namespace, Name: name}, holder)
	})
	return holder.Data, client.IgnoreNotFound(err)
}

// FillSecret merges data into a Secret. A nil value removes its key.
func (o operator) FillSecret(ctx context.Context, name string, data map[string][]byte) error {
	return fill(ctx, o.api, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: name}}, data)
}

func (o operator) fillConfigMap(ctx context.Context, name, key, text string) error {
	holder := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: name}}
	return fill(ctx, o.api, holder, map[string]string{key: strings.ToValidUTF8(text, "\uFFFD")})
}

func fill[T string | []byte](ctx context.Context, api client.Client, holder client.Object, data map[string]T) error {
	patch, err := json.Marshal(map[string]map[string]T{"data": data})
	if err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error {
		return api.Patch(ctx, holder, client.RawPatch(types.MergePatchType, patch))
	})
}

func (o operator) report(ctx context.Context, text string) error {
	if err := o.fillConfigMap(ctx, names.Report(o.pod), contract.ReportKey(o.run), text); err != nil {
		return fmt.Errorf("reporting on the Run: %w", err)
	}
	return nil
}

// awaitRun returns the Run once it passes the test, or nil if ctx ends first.
func (o operator) awaitRun(ctx context.Context, test func(*v1alpha1.Run) bool) *v1alpha1.Run {
	return watchFor(ctx, o.api, &v1alpha1.RunList{}, client.ObjectKey{Namespace: o.namespace, Name: o.run}, test)
}

// watchFor returns an object once it passes the test, or nil if it is deleted or ctx ends first. The test may be shown an
// old version first: to start from the newest, the API server would wait to hear from etcd, which with an old etcd can take for ever.
func watchFor[T client.Object](ctx context.Context, api client.WithWatch, kind client.ObjectList, key client.ObjectKey, test func(T) bool) (none T) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// On an error, the API server may yet come back, or a new Role begin to count.
		if changes, err := api.Watch(ctx, kind, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err == nil {
			for change := range changes.ResultChan() {
				if change.Type == watch.Deleted {
					changes.Stop()
					return none
				}
				if object, ok := change.Object.(T); ok && test(object) {
					changes.Stop()
					return object
				}
			}
		}
		if !sleep(ctx, pause) {
			return none
		}
	}
}

const firstPause, longestPause = 2 * time.Millisecond, 500 * time.Millisecond

// persist repeats a request to the API server until it succeeds, fails for good, or patience runs out.
// A refusal is tried again too, since a new Role takes a moment to count.
func persist(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		one, cancel := context.WithTimeout(ctx, attempt)
		err := request(one)
		cancel()
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || !sleep(ctx, pause) {
			return err
		}
	}
}

// sleep reports whether the pause passed before ctx ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
