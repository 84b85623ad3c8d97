package recent_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocks "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/recent"
)

var key = client.ObjectKey{Namespace: "team", Name: "db"}

func secretWith(password string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: map[string][]byte{"password": []byte(password)}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnInputIsRecalledOnlyWhileItIsRecentAndUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		passed        time.Duration
		want          string
	}{
		"unchanged":     {"one", "one", 4 * time.Second, "one"},
		"long after":    {"one", "one", 5 * time.Second, "unknown"},
		"changed":       {"one", "two", 0, "unknown"},
		"deleted":       {"one", "", 0, "unknown"},
		"made":          {"", "one", 0, "unknown"},
		"large":         {strings.Repeat("x", 1<<20), strings.Repeat("x", 1<<20), 0, "unknown"},
		"still missing": {"", "", 0, "missing"},
	} {
		ctx, cluster, clock := t.Context(), fake.NewFakeClient(), clocks.NewFakeClock(time.Now())
		memory := recent.New(clock)
		if c.before != "" {
			must(t, cluster.Create(ctx, secretWith(c.before)))
		}
		must(t, client.IgnoreNotFound(memory.Reading(cluster, cluster).Get(ctx, key, &corev1.Secret{})))
		switch {
		case c.after == c.before:
		case c.after == "":
			must(t, cluster.Delete(ctx, secretWith("")))
		case c.before == "":
			must(t, cluster.Create(ctx, secretWith(c.after)))
		default:
			must(t, cluster.Update(ctx, secretWith(c.after)))
		}
		clock.Step(c.passed)

		recalled := &corev1.Secret{}
		err := memory.Recalling(cluster).Get(ctx, key, recalled)
		got := string(recalled.Data["password"])
		if errors.Is(err, recent.ErrUnknown) {
			got = "unknown"
		} else if apierrors.IsNotFound(err) {
			got = "missing"
		}
		if got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
		if err := memory.Recalling(cluster).Get(ctx, key, &corev1.ConfigMap{}); !errors.Is(err, recent.ErrUnknown) {
			t.Errorf("%s: a ConfigMap of the same name gives %v", name, err)
		}
	}
}

func TestOnlyAFingerprintKeyThatIsKnownToBeUnchangedIsReadWithNoRequest(t *testing.T) {
	for name, c := range map[string]struct {
		secret                  string
		users, patched, deleted bool
		requests                int
	}{
		"a Workspace's key":              {secret: names.FingerprintKey("db"), requests: 1},
		"a SecretRotation's key":         {secret: names.RotationKey("db"), requests: 1},
		"a user's Secret of such a name": {secret: names.RotationKey("db"), users: true, requests: 2},
		"a staged value":                 {secret: names.Staging("db"), requests: 2},
		"a key that has changed":         {secret: names.RotationKey("db"), patched: true, requests: 2},
		"a key that the operator has deleted, while the cache is behind": {secret: names.RotationKey("db"), deleted: true, requests: 2},
	} {
		ctx, clock, secret, requests := t.Context(), clocks.NewFakeClock(time.Now()), secretWith("one"), 0
		if secret.Name = c.secret; !c.users {
			secret.Labels = names.WorkspaceLabels("db")
		}
		memory, cache, server := recent.New(clock), fake.NewFakeClient(secret.DeepCopy()), fake.NewFakeClient(secret.DeepCopy())
		reader := memory.Reading(interceptor.NewClient(server, interceptor.Funcs{
			Get: func(ctx context.Context, from client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
				requests++
				return from.Get(ctx, key, into)
			},
		}), cache)
		must(t, reader.Get(ctx, client.ObjectKeyFromObject(secret), secret))
		clock.Step(time.Hour)
		if c.patched {
			must(t, cache.Patch(ctx, secret, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`))))
		}
		if c.deleted {
			must(t, memory.Writing(server).Delete(ctx, secret))
		}
		again := &corev1.Secret{}
		must(t, client.IgnoreNotFound(reader.Get(ctx, client.ObjectKeyFromObject(secret), again)))
		if requests != c.requests || (string(again.Data["password"]) == "one") == c.deleted {
			t.Errorf("%s: %d requests gave %q, want %d", name, requests, again.Data, c.requests)
		}
	}
}

func TestOnlyTheVersionThatAWriteReplacedIsReplacedAndOnlyForASecond(t *testing.T) {
	pod, clock := &corev1.Pod{ObjectMeta: secretWith("").ObjectMeta}, clocks.NewFakeClock(time.Now())
	memory := recent.New(clock)
	cluster := memory.Writing(fake.NewFakeClient())
	must(t, cluster.Create(t.Context(), pod))
	made := pod.DeepCopy()
	must(t, cluster.Patch(t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`))))
	labelled := pod.DeepCopy()
	must(t, cluster.Status().Patch(t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Running"}}`))))
	if !memory.Replaced(made) || !memory.Replaced(labelled) || memory.Replaced(pod) {
		t.Errorf("the three versions are replaced: %t, %t, %t", memory.Replaced(made), memory.Replaced(labelled), memory.Replaced(pod))
	}
	if must(t, cluster.Delete(t.Context(), pod)); !memory.Replaced(pod) {
		t.Error("a deleted version is not replaced")
	}
	if clock.Step(time.Second); memory.Replaced(made) {
		t.Error("a version is remembered for longer than a second")
	}
}
