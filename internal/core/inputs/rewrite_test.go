package inputs_test

import (
	"slices"
	"testing"

	"github.com/silken-operator/silken/internal/core/inputs"
)

func TestARewriteTokenChangesItsKeysFingerprintAndTheDigestAndNothingElse(t *testing.T) {
	target := configured(t, `
vars: [{name: ordinary, valueFrom: {secretKeyRef: {name: db, key: token}}}]
ephemeralVars:
  - {name: password, secretKeyRef: {name: db, key: password}}
  - {name: neighbour, secretKeyRef: {name: db, key: token}}
  - {name: namesake, secretKeyRef: {name: other, key: password}}
  - {name: whole, secretRef: {name: db}}`, stagedIn("staging", "password"))
	hashes := func(from objects, annotations map[string]string) map[string]string {
		from["Secret/other"] = map[string]string{"password": "another"}
		snapshot, err := inputs.Read(t.Context(), &cluster{objects: from, annotations: objects{"Secret/db": annotations}}, namespace, target)
		must(t, err)
		all := snapshot.Fingerprints(key)
		all["digest"] = snapshot.Digest(key, "target")
		all["basis"], err = snapshot.Basis(key, target)
		must(t, err)
		return all
	}
	differing := func(a, b map[string]string) (names []string) {
		for name := range a {
			if a[name] != b[name] {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return names
	}
	const ofPassword, ofToken = "rewrite.silken.dev/password", "rewrite.silken.dev/token"
	live := objects{"Secret/db": {"password": "new", "token": "t"}}
	staged := objects{"Secret/db": {"password": "old", "token": "t"}, "Secret/staging": {"password": "new"}}
	for _, c := range []struct {
		before, after map[string]string
		want          []string
	}{
		{nil, map[string]string{ofPassword: "1"}, []string{"digest", "var.password", "var.whole"}},
		{map[string]string{ofPassword: "1"}, map[string]string{ofPassword: "2"}, []string{"digest", "var.password", "var.whole"}},
		{map[string]string{ofPassword: "1"}, map[string]string{ofPassword: "1", ofToken: "1"}, []string{"digest", "var.neighbour", "var.whole"}},
		{nil, map[string]string{"rewrite.silken.dev/absent": "1", "password": "1"}, nil},
	} {
		for state, from := range map[string]objects{"live": live, "staged": staged} {
			if got := differing(hashes(from, c.before), hashes(from, c.after)); !slices.Equal(got, c.want) {
				t.Errorf("%s, from %v to %v: %q changed, want %q", state, c.before, c.after, got, c.want)
			}
		}
		if got := differing(hashes(staged, c.after), hashes(live, c.after)); got != nil {
			t.Errorf("with %v, publishing changed %q", c.after, got)
		}
	}
}
