//go:build integration

package ledger

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

const (
	moveBucket  = "tofu-state"
	movedState  = `{"lineage": "ours", "serial": 7}`
	otherState  = `{"lineage": "theirs", "serial": 1}`
	otherLock   = `{"ID": "1234", "Who": "someone@laptop"}`
	oldRecord   = "old.silken.json"
	newRecord   = "new.silken.json"
	unlimited   = 1000
	movingTeam  = "team"
	movingOwner = "db"
)

// objects are the contents of a directory in the bucket.
type objects map[string]string

// moving is a Workspace whose state is to go from "old" to "new". Its store stops answering once writesLeft is used up.
type moving struct {
	*testing.T
	dir        string
	books      Finder
	state      *backend.Backend
	writesLeft atomic.Int32
}

func recordOf(owner, lineage string) string {
	r := record.Record{Format: record.Format, Owner: record.Owner{Namespace: movingTeam, Name: owner}, Lineage: lineage}
	if lineage != "" {
		r.Sources = map[string]record.Source{"var.password": {Count: 3}}
	}
	encoded, _ := r.Encode()
	return string(encoded)
}

func startMoving(t *testing.T, before objects) *moving {
	m := &moving{T: t, dir: "move-test/" + rand.Text() + "/"}
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL_S3"))
	if err != nil || target.Host == "" {
		t.Fatal("run this test with hack/with")
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet {
			m.writesLeft.Add(-1)
		}
		if m.writesLeft.Load() < 0 {
			http.Error(w, "<Error><Code>Dead</Code></Error>", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)

	run := &v1alpha1.Run{}
	run.Namespace, run.Spec.Workspace.Name = movingTeam, movingOwner
	run.Spec.Configuration.State = &v1alpha1.State{
		S3: &v1alpha1.S3State{
			Bucket: moveBucket, Key: m.dir + "new", Endpoint: server.URL, UsePathStyle: new(true), StateTags: v1alpha1.ObjectTags{"a b": "c+d=é"},
		},
		MovedFrom: &v1alpha1.StateOrigin{Bucket: moveBucket, Key: m.dir + "old"},
	}
	m.state, err = backend.New(t.Context(), backend.Settings{Namespace: movingTeam, Workspace: movingOwner, State: *run.Spec.Configuration.State})
	m.must(err)
	m.books = Finder{Run: run, Clients: store.Clients{S3: m.state.S3()}}
	m.writesLeft.Store(unlimited)
	for name, text := range before {
		_, err := m.state.S3().PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(moveBucket), Key: new(m.dir + name), Body: strings.NewReader(text)})
		m.must(err)
	}
	return m
}

func (m *moving) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *moving) move(writes int32) error {
	m.writesLeft.Store(writes)
	defer m.writesLeft.Store(unlimited)
	return m.books.Move(m.Context(), m.state)
}

func (m *moving) has(want objects) {
	m.Helper()
	listed, err := m.state.S3().ListObjectsV2(m.Context(), &s3.ListObjectsV2Input{Bucket: new(moveBucket), Prefix: &m.dir})
	m.must(err)
	got := objects{}
	for _, entry := range listed.Contents {
		found, err := m.state.S3().GetObject(m.Context(), &s3.GetObjectInput{Bucket: new(moveBucket), Key: entry.Key})
		m.must(err)
		text, err := io.ReadAll(found.Body)
		m.must(err)
		m.must(found.Body.Close())
		got[strings.TrimPrefix(*entry.Key, m.dir)] = string(text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		m.Errorf("the bucket differs (-want +got):\n%s", diff)
	}
}

func TestAMoveThatDiesAtAnyWriteIsFinishedByTheNextRun(t *testing.T) {
	for name, test := range map[string]struct {
		before objects
		record string
		writes int32
	}{
		"with a record": {objects{"old": movedState, oldRecord: recordOf(movingOwner, "ours")}, recordOf(movingOwner, "ours"), 8},
		"with none":     {objects{"old": movedState}, recordOf(movingOwner, ""), 7},
	} {
		for writes := range test.writes + 1 {
			t.Run(fmt.Sprint(name, " after ", writes), func(t *testing.T) {
				m := startMoving(t, test.before)
				if err := m.move(writes); (err == nil) != (writes == test.writes) {
					t.Fatalf("the first attempt gave %v", err)
				}
				m.must(m.move(unlimited))
				m.has(objects{"new": movedState, newRecord: test.record})
				m.must(m.move(0))

				tagging, err := m.state.S3().GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: new(moveBucket), Key: new(m.dir + "new")})
				m.must(err)
				tags := map[string]string{}
				for _, tag := range tagging.TagSet {
					tags[*tag.Key] = *tag.Value
				}
				if !maps.Equal(tags, map[string]string{"a b": "c+d=é", "silken.dev/namespace": movingTeam, "silken.dev/workspace": movingOwner}) {
					t.Errorf("the tags are %q", tags)
				}
			})
		}
	}
}

func TestAMoveThatIsUnsafeOrDoneWritesNothing(t *testing.T) {
	ours, theirs := recordOf(movingOwner, "ours"), recordOf("other", "theirs")
	for name, test := range map[string]struct {
		before objects
		want   v1alpha1.Reason
		text   string
	}{
		"a locked origin":         {objects{"old": movedState, "old.tflock": otherLock}, v1alpha1.ReasonStateLocked, "someone@laptop"},
		"a locked destination":    {objects{"old": movedState, "new.tflock": otherLock}, v1alpha1.ReasonStateLocked, "new.tflock"},
		"no state":                {objects{oldRecord: ours}, v1alpha1.ReasonStateLost, "no state at"},
		"only another state":      {objects{oldRecord: ours, "new": otherState}, v1alpha1.ReasonStateLost, "holds another"},
		"another's origin":        {objects{"old": otherState, oldRecord: theirs}, v1alpha1.ReasonStateNotOwned, "team/other"},
		"another's destination":   {objects{"old": movedState, newRecord: theirs}, v1alpha1.ReasonStateNotOwned, "team/other"},
		"another lineage":         {objects{"old": movedState, oldRecord: ours, "new": otherState}, v1alpha1.ReasonStateInvalid, `"theirs"`},
		"a copy that fell behind": {objects{"old": movedState, "new": `{"lineage": "ours", "serial": 6}`, newRecord: ours}, v1alpha1.ReasonStateInvalid, "serial 6"},
		"no state file":           {objects{"old": "text"}, v1alpha1.ReasonStateInvalid, "not a state file"},

		"done, and the origin used again": {before: objects{"new": movedState, newRecord: ours, "old": otherState, "old.tflock": otherLock}},
		"done, and a copy owned there":    {before: objects{"new": movedState, newRecord: ours, "old": movedState, oldRecord: theirs}},
	} {
		t.Run(name, func(t *testing.T) {
			m := startMoving(t, test.before)
			got := &failure.Error{}
			if err := m.move(0); err != nil {
				got, _ = failure.As(err)
			}
			if got.Reason != test.want || !strings.Contains(got.Message, test.text) {
				t.Errorf("got %+v, want %q with %q", *got, test.want, test.text)
			}
		})
	}
}

func TestTheRecordFollowsAStateThatWasMovedByHand(t *testing.T) {
	m := startMoving(t, objects{"new": movedState, oldRecord: recordOf(movingOwner, "ours")})
	m.must(m.move(unlimited))
	m.has(objects{"new": movedState, newRecord: recordOf(movingOwner, "ours")})

	m.books.Run.Spec.Configuration.State.MovedFrom.Bucket = "removed-since"
	m.must(m.move(0))
}

func TestOnlyARunThatMayApplyMovesTheStateOrTheRecord(t *testing.T) {
	ours := recordOf(movingOwner, "ours")
	m := startMoving(t, objects{"old": movedState, oldRecord: ours})
	m.books.ReadOnly = true
	if got, _ := failure.As(m.move(0)); got.Reason != v1alpha1.ReasonStateLocationChanged {
		t.Errorf("a pending move gave %+v", *got)
	}

	// The record changes store and place at once.
	spec, elsewhere := &m.books.Run.Spec, &v1alpha1.RecordStore{S3: &v1alpha1.S3RecordStore{KeyPrefix: v1alpha1.KeyPrefix(m.dir)}}
	spec.PreviousRecordStore, spec.Configuration.RecordStore, m.books.ReadOnly = &v1alpha1.RecordStore{}, elsewhere, false
	m.must(m.move(unlimited))
	m.has(objects{"new": movedState, m.dir + newRecord: ours})

	spec.PreviousRecordStore, spec.Configuration.RecordStore, m.books.ReadOnly = elsewhere, nil, true
	m.must(m.move(0))
	found, inPlace, err := m.books.Current(t.Context())
	if err != nil || inPlace || found.Lineage != "ours" {
		t.Errorf("got %+v, %t, %v; want the record, left where it was", found, inPlace, err)
	}
	m.has(objects{"new": movedState, m.dir + newRecord: ours})
}
