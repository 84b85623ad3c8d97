//go:build integration

package store_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

func inEveryStore(t *testing.T, test func(t *testing.T, where place, records store.Store)) {
	for name, newPlace := range map[string]func(*testing.T) place{"s3": s3Place, "ssm": ssmPlace, "kubernetes": kubernetesPlace} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			where := newPlace(t)
			test(t, where, where.open(direct))
		})
	}
}

func put(t *testing.T, records store.Store, text string, at store.Revision) store.Revision {
	t.Helper()
	next, err := records.Put(t.Context(), []byte(text), at)
	check(t, err)
	if next == "" || next == at {
		t.Fatalf("writing at %q gave the revision %q", at, next)
	}
	return next
}

func advance(t *testing.T, records store.Store, at store.Revision, writes int) (string, store.Revision) {
	t.Helper()
	for i := range writes {
		at = put(t, records, fmt.Sprint("write ", i+1), at)
	}
	return fmt.Sprint("write ", writes), at
}

func wantRecord(t *testing.T, records store.Store, text string, at store.Revision) {
	t.Helper()
	data, found, err := records.Get(t.Context())
	if err != nil || string(data) != text || found != at || (data == nil) != (at == "") {
		t.Fatalf("read %.40q at %q (%v), want %.40q at %q", data, found, err, text, at)
	}
}

func wantLoser(t *testing.T, records store.Store, at store.Revision) {
	t.Helper()
	_, err := records.Put(t.Context(), []byte("loser"), at)
	wantReason(t, err, v1alpha1.ReasonRecordConflict)
}

// noise is text that does not compress.
func noise(length int) string {
	raw := make([]byte, length*3/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw)
	return base64.StdEncoding.EncodeToString(raw)
}

func operation(request *http.Request) string {
	return strings.TrimPrefix(request.Header.Get("X-Amz-Target"), "AmazonSSM.")
}

func isWrite(request *http.Request) bool {
	return request.Method == http.MethodPut || request.Method == http.MethodDelete || operation(request) == "PutParameter"
}

// stalled lets other things happen between a writer's last look and its write.
func stalled(meanwhile func()) interceptor {
	once := sync.OnceFunc(meanwhile)
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isWrite(request) {
			once()
		}
		return next.RoundTrip(request)
	}
}

func TestARecordIsCreatedUpdatedAndReadBackExactly(t *testing.T) {
	inEveryStore(t, func(t *testing.T, where place, records store.Store) {
		wantRecord(t, records, "", "")
		var at store.Revision
		for _, text := range []string{`{"a":{"b":1}}`, " {{ssm:x}} é🔑\r\n", noise(100 << 10), "{}"} {
			at = put(t, records, text, at)
			wantRecord(t, where.open(direct), text, at)
		}
	})
}

func TestAStaleWriterLosesHoweverFarBehindItIs(t *testing.T) {
	inEveryStore(t, func(t *testing.T, _ place, records store.Store) {
		seen := []store.Revision{""}
		for i := range 12 {
			seen = append(seen, put(t, records, fmt.Sprint(i), seen[i]))
		}
		for _, stale := range seen[:12] {
			wantLoser(t, records, stale)
			wantReason(t, records.Delete(t.Context(), stale), v1alpha1.ReasonRecordConflict)
		}
		wantRecord(t, records, "11", seen[12])
	})
}

func TestAWriterThatStallsJustBeforeItsWriteLoses(t *testing.T) {
	for _, behind := range []int{1, 8} {
		for _, before := range []int{0, 2} {
			t.Run(fmt.Sprintf("for %d writes after %d", behind, before), func(t *testing.T) {
				inEveryStore(t, func(t *testing.T, where place, records store.Store) {
					var at store.Revision
					if before > 0 {
						at = put(t, records, "second", put(t, records, "first", ""))
					}
					var text string
					var last store.Revision
					wantLoser(t, where.open(stalled(func() { text, last = advance(t, records, at, behind) })), at)
					wantRecord(t, records, text, last)
				})
			})
		}
	}
}

func TestOfRacingWritersExactlyOneWins(t *testing.T) {
	inEveryStore(t, func(t *testing.T, where place, records store.Store) {
		const writers = 8
		var at store.Revision
		for round := range 3 {
			var ready, done sync.WaitGroup
			ready.Add(writers)
			revisions, errs := make([]store.Revision, writers), make([]error, writers)
			for i := range writers {
				racer := where.open(stalled(func() { ready.Done(); ready.Wait() }))
				done.Go(func() { revisions[i], errs[i] = racer.Put(t.Context(), fmt.Append(nil, round, i), at) })
			}
			done.Wait()
			winners := 0
			for i, err := range errs {
				if err != nil {
					wantReason(t, err, v1alpha1.ReasonRecordConflict)
					continue
				}
				winners++
				at = revisions[i]
				wantRecord(t, records, fmt.Sprint(round, i), at)
			}
			if winners != 1 {
				t.Fatalf("round %d had %d winners", round, winners)
			}
		}
	})
}

func TestADeletedRecordCanBeCreatedAgainButNotUpdated(t *testing.T) {
	for name, remove := range map[string]func(*testing.T, place, store.Revision){
		"by Silken": func(t *testing.T, where place, at store.Revision) {
			check(t, where.open(direct).Delete(t.Context(), at))
		},
		"by a person": func(_ *testing.T, where place, _ store.Revision) { where.wipe() },
	} {
		t.Run(name, func(t *testing.T) {
			inEveryStore(t, func(t *testing.T, where place, records store.Store) {
				old := put(t, records, "old", "")
				remove(t, where, old)
				wantRecord(t, records, "", "")
				wantLoser(t, records, old)
				check(t, errors.Join(records.Delete(t.Context(), old), records.Delete(t.Context(), "")))
				wantRecord(t, records, "", "")

				fresh := put(t, records, "new", "")
				wantLoser(t, records, old)
				wantReason(t, records.Delete(t.Context(), old), v1alpha1.ReasonRecordConflict)
				wantRecord(t, records, "new", fresh)
			})
		})
	}
}

func TestAWriteWhoseReplyIsLostIsNoConflict(t *testing.T) {
	inEveryStore(t, func(t *testing.T, where place, records store.Store) {
		writes := 0
		// Each write arrives, and the client hears from a gateway that it should try again.
		lossy := where.open(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err != nil || !isWrite(request) {
				return response, err
			}
			if writes++; writes%2 == 0 {
				return response, nil
			}
			return &http.Response{
				StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"0"}},
				Body: io.NopCloser(strings.NewReader("")), Request: request,
			}, response.Body.Close()
		})
		at := put(t, lossy, noise(9000), put(t, lossy, "first", ""))
		wantRecord(t, records, noise(9000), at)
		check(t, lossy.Delete(t.Context(), at))
		wantRecord(t, records, "", "")
		if writes < 6 {
			t.Errorf("only %d writes were sent, so not each was retried", writes)
		}
	})
}

func TestAnOutageIsNeverTakenForAMissingRecord(t *testing.T) {
	inEveryStore(t, func(t *testing.T, where place, _ store.Store) {
		cut := where.open(func(*http.Request, http.RoundTripper) (*http.Response, error) { return nil, errors.New("cable cut") })
		_, _, readErr := cut.Get(t.Context())
		_, writeErr := cut.Put(t.Context(), []byte("x"), "")
		for _, err := range []error{readErr, writeErr, cut.Delete(t.Context(), "1")} {
			wantReason(t, err, v1alpha1.ReasonRecordUnavailable)
			if !strings.Contains(err.Error(), cut.String()) || !strings.Contains(err.Error(), "cable cut") {
				t.Errorf("the message is %q", err)
			}
		}
	})
}
