//go:build integration

package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

// frozenListing answers every listing with the first one that it saw.
func frozenListing() interceptor {
	var first []byte
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil || operation(request) != "GetParametersByPath" {
			return response, err
		}
		defer response.Body.Close()
		if first == nil {
			first = must(io.ReadAll(response.Body))
		}
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(first))}, nil
	}
}

func TestOldParametersArePrunedAndDeleteLeavesOne(t *testing.T) {
	where := ssmPlace(t)
	records := where.open(direct)
	at := put(t, records, noise(20_000), "")
	var last store.Revision
	_, err := where.open(stalled(func() { last = put(t, records, "winner", at) })).Put(t.Context(), []byte(noise(9000)), at)
	wantReason(t, err, v1alpha1.ReasonRecordConflict)

	_, last = advance(t, records, last, 3)
	if left := parametersOf(t, records); len(left) != 3 {
		t.Errorf("five writes left %v", left)
	}
	check(t, records.Delete(t.Context(), last))
	if left := parametersOf(t, records); len(left) != 1 || path.Base(left[0]) != "6" {
		t.Errorf("deleting left %v", left)
	}
}

func TestALaggingListingGivesNoOldRecordAndNoStaleWinner(t *testing.T) {
	t.Parallel()
	where := ssmPlace(t)
	records, frozen := where.open(direct), frozenListing()
	first := put(t, records, "first", "")
	lagging := where.open(frozen)
	wantRecord(t, lagging, "first", first)

	var text string
	var at store.Revision
	stall := stalled(func() { text, at = advance(t, records, first, 10) })
	wantLoser(t, where.open(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		return stall(request, transport(func(request *http.Request) (*http.Response, error) { return frozen(request, next) }))
	}), first)
	wantRecord(t, lagging, text, at)

	advance(t, records, at, 3)
	_, _, err := lagging.Get(t.Context())
	wantReason(t, err, v1alpha1.ReasonRecordUnavailable)
}

func TestAWriterThatDiesAtAnyRequestLeavesTheOldRecordOrTheNew(t *testing.T) {
	where := ssmPlace(t)
	records := where.open(direct)
	text, at := advance(t, records, "", 3)
	for allowed, finished := 0, false; !finished; allowed++ {
		requests, attempt := 0, noise(5000+4*allowed)
		_, err := where.open(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if requests++; requests > allowed {
				return nil, errors.New("killed")
			}
			return next.RoundTrip(request)
		}).Put(t.Context(), []byte(attempt), at)
		finished = requests <= allowed

		data, found, readErr := records.Get(t.Context())
		check(t, readErr)
		if string(data) != attempt && (err == nil || string(data) != text) {
			t.Fatalf("after %d requests (%v) the record is %.40q", allowed, err, data)
		}
		text, at = advance(t, records, found, 1)
	}
}

func TestARecordWithAPartMissingIsNamedAsDamaged(t *testing.T) {
	t.Parallel()
	records := ssmPlace(t).open(direct)
	put(t, records, noise(9000), "")
	stored := parametersOf(t, records)
	part := stored[slices.IndexFunc(stored, func(name string) bool { return strings.HasSuffix(name, ".1") })]
	must(ssm.NewFromConfig(awsConfig(t, direct)).DeleteParameter(t.Context(), &ssm.DeleteParameterInput{Name: &part}))

	_, _, err := records.Get(t.Context())
	wantReason(t, err, v1alpha1.ReasonRecordInvalid)
}

func TestAReaderWhosePartsArePrunedMeanwhileReadsTheNewRecord(t *testing.T) {
	t.Parallel()
	where := ssmPlace(t)
	records := where.open(direct)
	at := put(t, records, noise(9000), "")
	reads := 0
	data, found, err := where.open(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if operation(request) == "GetParameters" {
			if reads++; reads == 2 {
				_, at = advance(t, records, at, 4)
			}
		}
		return next.RoundTrip(request)
	}).Get(t.Context())
	if err != nil || string(data) != "write 4" || found != at {
		t.Errorf("read %.40q at %q: %v", data, found, err)
	}
}

// laggingReads has two reads in three miss what was written in the last moment, as if from a replica that is behind.
func laggingReads(lag time.Duration) interceptor {
	written, reads := map[string]time.Time{}, 0
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if operation(request) == "PutParameter" {
			var put struct{ Name string }
			body := must(io.ReadAll(request.Body))
			request.Body = io.NopCloser(bytes.NewReader(body))
			if json.Unmarshal(body, &put) == nil {
				written[put.Name] = time.Now()
			}
		}
		response, err := next.RoundTrip(request)
		if err != nil || !strings.HasPrefix(operation(request), "GetParameters") {
			return response, err
		}
		defer response.Body.Close()
		var answer struct {
			Parameters []struct{ Name, Value string }
			NextToken  string `json:",omitempty"`
		}
		err = json.NewDecoder(response.Body).Decode(&answer)
		if reads++; reads%3 != 0 {
			answer.Parameters = slices.DeleteFunc(answer.Parameters, func(p struct{ Name, Value string }) bool { return time.Since(written[p.Name]) < lag })
		}
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(must(json.Marshal(answer))))}, err
	}
}

func TestAWriterWhoseReadsLagItsWritesMeetsNoConflict(t *testing.T) {
	t.Parallel()
	where := ssmPlace(t)
	lagging := where.open(laggingReads(300 * time.Millisecond))
	text, at := advance(t, lagging, put(t, lagging, noise(9000), ""), 6)
	wantRecord(t, where.open(direct), text, at)
}
