package runner

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// recordAPI calls opened when it is asked for a record.
type recordAPI struct {
	client.WithWatch
	opened func()
}

func (a recordAPI) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	a.opened()
	return errors.New("it is not there")
}

func TestARecordIsReadBesideTheStateButMovedOnlyOnceThatIsWithinReach(t *testing.T) {
	for _, moving := range []bool{false, true} {
		record, opened := context.WithCancel(t.Context())
		store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			// Whatever does not wait for this answer has time to show.
			select {
			case <-record.Done():
			case <-time.After(500 * time.Millisecond):
			}
			w.WriteHeader(http.StatusForbidden)
		}))
		defer store.Close()
		state := v1alpha1.State{S3: &v1alpha1.S3State{Bucket: "state", Key: "app", Region: "us-east-1", Endpoint: store.URL, UsePathStyle: new(true)}}
		run := &v1alpha1.Run{Spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply}}
		run.Spec.Configuration = v1alpha1.Configuration{State: &state, RecordStore: &v1alpha1.RecordStore{Kubernetes: &v1alpha1.KubernetesRecordStore{}}}
		if moving {
			run.Spec.PreviousRecordStore = &v1alpha1.RecordStore{}
		}
		settings := backend.Settings{State: state, Scratch: t.TempDir(), Auth: map[string]secret.Value{
			"AWS_ACCESS_KEY_ID": secret.New("id"), "AWS_SECRET_ACCESS_KEY": secret.New("key"),
		}}
		report := newReporter(operator{api: recordAPI{opened: opened}}, "here", secret.Value{}, io.Discard)
		_, _, err := openBackend(t.Context(), &tofu.Session{Dir: t.TempDir()}, run, settings, secret.NewKey(), report)
		if cause, _ := failure.As(err); cause.Reason != v1alpha1.ReasonStateUnavailable || (record.Err() != nil) == moving {
			t.Errorf("moving %t: got %v, and the record was opened: %t", moving, err, record.Err() != nil)
		}
	}
}
