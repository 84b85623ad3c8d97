package recovery

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/state"
)

func TestALockIsReleasedOnlyOnGrounds(t *testing.T) {
	spec := &v1alpha1.RunSpec{Unlock: "named", FormerRunners: []v1alpha1.FormerRunner{{Host: "ended", Run: "app-1", Ended: true}, {Host: "missing", Run: "app-2"}}}
	for lock, want := range map[backend.Lock]string{
		{ID: "named", Who: "ann@laptop"}:  "released: the annotation",
		{ID: "1", Who: "silken@here"}:     "released: it is this runner's own",
		{ID: "1", Who: "silken@ended"}:    "released: Run app-1 is known to have ended",
		{ID: "1", Who: "silken@missing"}:  "pod of Run app-2, which went missing",
		{ID: "1", Who: "ann@laptop"}:      "set the annotation silken.dev/unlock=1",
		{ID: "1", Who: "ended@not-ended"}: "locked by ended@not-ended",
	} {
		var unlocked, got string
		err := Unlocker{
			Spec: spec, Host: "here", Unlock: func(_ context.Context, id string) error { unlocked = id; return nil },
			Warn: func(_, _ string, args ...any) { got = fmt.Sprint("released: ", args[2]) },
		}.Release(t.Context(), &lock)
		if _, locked := errors.AsType[*Locked](err); locked {
			cause, _ := failure.As(err)
			got = cause.Message
		}
		if !strings.Contains(got, want) || (unlocked == lock.ID) != (err == nil) {
			t.Errorf("%+v: got %q and %v, and unlocked %q; want %q", lock, got, err, unlocked, want)
		}
	}
}

// cluster has the Secrets and the backend. A state is encrypted by putting a ! before it.
type cluster struct {
	secrets map[string]map[string][]byte
	granted int
	// fillsLeft is how many writes get through.
	fillsLeft int
	stored    []byte
	pushes    int
}

func (c *cluster) RequestParts(_ context.Context, count int) error { c.granted = count; return nil }

func (c *cluster) ReadSecret(_ context.Context, name string) (map[string][]byte, error) {
	return maps.Clone(c.secrets[name]), nil
}

func (c *cluster) FillSecret(_ context.Context, name string, data map[string][]byte) error {
	if c.fillsLeft--; c.fillsLeft < 0 || c.granted == 0 || len(data[partKey]) > partSize {
		return errors.New("refused")
	}
	c.secrets[name] = data
	return nil
}

func (c *cluster) Pull(context.Context) (*state.State, error) { return state.Parse(c.stored) }

func (c *cluster) Push(_ context.Context, plain []byte) error {
	c.stored, c.pushes = plain, c.pushes+1
	return nil
}

func (c *cluster) Decrypt(_ context.Context, encrypted []byte) ([]byte, error) {
	if plain, opened := bytes.CutPrefix(encrypted, []byte("!")); opened {
		return plain, nil
	}
	return nil, errors.New("wrong key")
}

func stateOf(lineage string, serial int, output string) []byte {
	return fmt.Appendf(nil, `{"version":4,"lineage":%q,"serial":%d,"resources":[],"outputs":{"o":{"value":%q}}}`, lineage, serial, output)
}

func newRescue(fills int) (*cluster, Rescue) {
	c := &cluster{secrets: map[string]map[string][]byte{}, fillsLeft: fills, stored: stateOf("ours", 3, "old")}
	return c, Rescue{Secrets: c, Workspace: "app", Location: v1alpha1.StateLocation{Bucket: "b", Key: "k"}}
}

func largeState() []byte {
	noise := make([]byte, 2*partSize)
	_, _ = rand.Read(noise)
	return stateOf("ours", 5, base64.StdEncoding.EncodeToString(noise))
}

func TestARescuedStateIsPushedOnlyOverTheOneThatItFollows(t *testing.T) {
	small, large := stateOf("ours", 5, "new"), largeState()
	stored := func(raw []byte) func(*cluster, *Rescue) { return func(c *cluster, _ *Rescue) { c.stored = raw } }
	nothing := func(*cluster, *Rescue) {}
	for name, c := range map[string]struct {
		refused []byte
		since   func(*cluster, *Rescue)
		pushes  int
		refusal string
	}{
		"a small one":           {small, nothing, 1, ""},
		"one in parts":          {large, nothing, 1, ""},
		"an encrypted one":      {append([]byte("!"), small...), nothing, 1, ""},
		"one pushed already":    {small, stored(stateOf("ours", 6, "new")), 0, ""},
		"a wrong key":           {[]byte("?"), nothing, 0, "does not open it"},
		"another lineage":       {small, stored(stateOf("theirs", 1, "x")), 0, "another lineage"},
		"a later serial":        {small, stored(stateOf("ours", 5, "x")), 0, "written since"},
		"a write in between":    {small, stored(stateOf("ours", 4, "x")), 0, "written since"},
		"another location":      {small, func(_ *cluster, r *Rescue) { r.Location.Key = "other" }, 0, "another location"},
		"a missing part":        {large, func(c *cluster, r *Rescue) { delete(c.secrets, r.Name(1)) }, 0, "missing or damaged"},
		"a journal in disorder": {small, func(c *cluster, r *Rescue) { c.secrets[r.Name(0)][journalKey] = []byte("{") }, 0, "journal is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			world, rescue := newRescue(10)
			base, _ := world.Pull(t.Context())
			if err := rescue.Save(t.Context(), c.refused, base, &record.Journal{ID: "j"}); err != nil {
				t.Fatal(err)
			}
			c.since(world, &rescue)
			rescued, _ := rescue.Find(t.Context())
			_, journal, err := rescue.Push(t.Context(), rescued, world)
			if world.pushes != c.pushes || (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Fatalf("got %d pushes and %v, want %d and %q", world.pushes, err, c.pushes, c.refusal)
			}
			if err == nil && (journal.ID != "j" || (c.pushes > 0 && !bytes.HasSuffix(c.refused, world.stored))) {
				t.Errorf("got the journal %+v and the state %.100s", journal, world.stored)
			}
		})
	}
}

func TestAStateIsFoundOnlyFromWhenItIsWholeUntilItIsCleared(t *testing.T) {
	large := largeState()
	for fills := range 5 {
		_, rescue := newRescue(fills)
		err := rescue.Save(t.Context(), large, nil, nil)
		if rescued, _ := rescue.Find(t.Context()); (err == nil) != (fills >= 3) || (rescued != nil) != (err == nil) {
			t.Errorf("after %d writes: saving gave %v, and found is %t", fills, err, rescued != nil)
		}
		if rescue.Clear(t.Context()) == nil {
			if rescued, _ := rescue.Find(t.Context()); rescued != nil {
				t.Error("a cleared state is found")
			}
		}
	}
}

func TestTheStateThatTheLastReleaseRescuedIsPushedWhole(t *testing.T) {
	var stored corev1.Secret
	text, err := os.ReadFile("../../../test/compat/testdata/0.1/rescue.yaml")
	if err := errors.Join(err, yaml.UnmarshalStrict(text, &stored)); err != nil {
		t.Fatal(err)
	}
	const lineage = "11d54369-47e9-b576-dcdc-b22918678187"
	world := &cluster{secrets: map[string]map[string][]byte{stored.Name: stored.Data}, stored: stateOf(lineage, 1, "old")}
	rescue := Rescue{Secrets: world, Workspace: "app", Location: v1alpha1.StateLocation{Bucket: "tofu-state", Key: "shop/app.tfstate"}}
	rescued, _ := rescue.Find(t.Context())
	if _, _, err := rescue.Push(t.Context(), rescued, world); err != nil {
		t.Fatal(err)
	}
	pushed, err := world.Pull(t.Context())
	want := map[string]string{"probe_secret.db": "BXDVZHDYSRJ6LFH3JGCB7KSNNI", "probe_secret.new": "F54QTBKW4PMMYLNPNRWZOTBJGU"}
	if err != nil || pushed.Lineage != lineage || pushed.Serial != 3 || !maps.Equal(pushed.IDs(), want) {
		t.Errorf("got %v and %s", err, world.stored)
	}
}
