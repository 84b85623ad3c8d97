//go:build integration

package backend_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
)

func TestAWorkspaceHasOneArchiveWhichFollowsItsStateAndIsWrittenOncePerDigest(t *testing.T) {
	var writes atomic.Int32
	settings := newSettings(t)
	dir := settings.State.S3.Key + "/"
	endpoint := proxy(t, fromBed(t, "AWS_ENDPOINT_URL_S3"), func(_ http.ResponseWriter, request *http.Request, _ []byte) bool {
		if request.Method == http.MethodPut {
			writes.Add(1)
		}
		return true
	})
	at := func(workspace, key string, from *v1alpha1.StateOrigin) *backend.Backend {
		settings.Workspace = workspace
		settings.State = v1alpha1.State{S3: &v1alpha1.S3State{Bucket: "tofu-state", Key: dir + key, Endpoint: endpoint, UsePathStyle: new(true)}, MovedFrom: from}
		return must(backend.New(t.Context(), settings))
	}
	keep := func(b *backend.Backend, digest string) {
		must(0, b.KeepArchive(t.Context(), digest, strings.NewReader("archive "+digest)))
	}
	opens := func(b *backend.Backend, digest string) bool {
		archive, _, err := b.OpenArchive(t.Context(), digest)
		if must(archive, err) == nil {
			return false
		}
		defer archive.Close()
		return string(must(io.ReadAll(archive))) == "archive "+digest
	}
	before := at("db", "old", nil)
	bucketHas := func(want ...string) {
		t.Helper()
		var got []string
		for _, entry := range must(before.S3().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new("tofu-state"), Prefix: &dir})).Contents {
			got = append(got, strings.TrimPrefix(*entry.Key, dir))
		}
		if !slices.Equal(got, want) {
			t.Errorf("the bucket has %q, want %q", got, want)
		}
	}

	for _, digest := range []string{"a", "a", "b", "b"} {
		keep(before, digest)
	}
	if writes.Load() != 2 || opens(before, "a") || !opens(before, "b") {
		t.Errorf("after %d writes, want 2, a opens: %t, b opens: %t", writes.Load(), opens(before, "a"), opens(before, "b"))
	}

	after := at("db", "new", &v1alpha1.StateOrigin{Bucket: "tofu-state", Key: dir + "old"})
	if !opens(after, "b") {
		t.Error("the archive is not found where the state was moved from")
	}
	keep(after, "b")
	bucketHas("new.silken.tar.gz")

	keep(at("other", "old", nil), "c")
	keep(after, "d")
	must(0, after.DropArchive(t.Context()))
	bucketHas("old.silken.tar.gz")

	if opens(at("db", "new", &v1alpha1.StateOrigin{Bucket: "removed-since", Key: "old"}), "d") {
		t.Error("a dropped archive opens")
	}
}
