//go:build integration

package backend_test

import (
	"context"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
)

func TestAStateThatIsTaggedAsAnothersIsNotMovedUntilItsTagsAreRemoved(t *testing.T) {
	settings := newSettings(t)
	to := settings.State.S3
	from := &v1alpha1.StateOrigin{Bucket: to.Bucket, Key: to.Key + "-old"}
	to.Endpoint, settings.State.MovedFrom = fromBed(t, "AWS_ENDPOINT_URL_S3"), from
	r := &run{t: t, settings: settings, state: must(backend.New(t.Context(), settings))}
	const state = `{"lineage": "theirs", "serial": 1}`
	must(r.state.S3().PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: &from.Bucket, Key: &from.Key, Body: strings.NewReader(state), Tagging: new("silken.dev/namespace=team&silken.dev/workspace=other"),
	}))
	nothing := func(context.Context) error { return nil }
	records := backend.Records{Carry: nothing, Drop: nothing}
	wantFailure(t, r.state.Move(t.Context(), records, false), v1alpha1.ReasonStateNotOwned, true, "team/other")

	must(r.state.S3().DeleteObjectTagging(t.Context(), &s3.DeleteObjectTaggingInput{Bucket: &from.Bucket, Key: &from.Key}))
	must(0, r.state.Move(t.Context(), records, false))
	if got := r.stored(); got != state {
		t.Errorf("the destination holds %s", got)
	}
}
