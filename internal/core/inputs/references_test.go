package inputs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
)

// objectNames are few, so that fields share objects and a Secret and a ConfigMap share a name.
const objectNames = 8

func randomTarget(t *testing.T, random *rand.Rand) v1alpha1.Target {
	name := func() string { return fmt.Sprint("o", random.IntN(objectNames)) }
	one := func(forms ...string) string { return strings.Replace(forms[random.IntN(len(forms))], "?", name(), 1) }
	some := func(forms ...string) string {
		var entries []string
		for i := range random.IntN(4) {
			entries = append(entries, strings.Replace(one(forms...), "#", fmt.Sprint("v", i), 1))
		}
		return "[" + strings.Join(entries, ", ") + "]"
	}
	const secretKey, configMapKey = "secretKeyRef: {name: ?, key: k}", "configMapKeyRef: {name: ?, key: k}"
	fromKeys := []string{"{name: #, value: x}", "{name: #, valueFrom: {" + secretKey + "}}", "{name: #, valueFrom: {" + configMapKey + "}}"}
	target := configured(t, strings.Join([]string{
		"source: " + one("{configMapRef: {name: ?}}", "{git: {secretRef: {name: ?}}}", "{oci: {secretRef: {name: ?}}}", "{git: {}}", "{fluxRef: {name: ?}}"),
		"vars: " + some(append(fromKeys, "{name: #, valueFrom: {workspaceOutput: {name: ?, output: o}}}")...),
		"ephemeralVars: " + some("{name: #, "+secretKey+"}", "{name: #, secretRef: {name: ?}}", "{name: #, serviceAccountToken: {audience: a}}"),
		"env: " + some(append(fromKeys, "{name: #, valueFrom: {secretKeyRef: {name: absent, key: k, optional: true}}}")...),
		"envFrom: " + some("{secretRef: {name: ?}}", "{configMapRef: {name: ?}}", "{configMapRef: {name: absent, optional: true}}"),
		one("", "state: {s3: {secretRef: {name: ?}}, encryption: "+one("null", "{"+secretKey+"}")+"}",
			"state: {encryption: {previous: "+one("{awsKMS: {}}", "{"+secretKey+"}")+"}}"),
	}, "\n"))
	for range random.IntN(3) {
		target.Staged = append(target.Staged, v1alpha1.StagedKey{
			SecretKeyRef: v1alpha1.KeyReference{Name: name(), Key: "k"}, StagingSecret: v1alpha1.LocalReference{Name: one("?", "absent")},
		})
	}
	if random.IntN(2) == 0 {
		target.Values = map[string]string{"v0": "pinned"}
	}
	return target
}

// One name too few is a runner that may not read its input, and one too many is a right that it does not need.
func TestReferencesNameExactlyWhatIsReadAndEachIsReadOnce(t *testing.T) {
	all := objects{}
	for i := range objectNames {
		all[fmt.Sprint("Secret/o", i)], all[fmt.Sprint("ConfigMap/o", i)] = map[string]string{"k": "v"}, map[string]string{"k": "v"}
	}
	referenced := func(target v1alpha1.Target) (found []string) {
		secrets, configMaps := inputs.References(target)
		for _, name := range configMaps {
			found = append(found, "ConfigMap/"+name)
		}
		for _, name := range secrets {
			found = append(found, "Secret/"+name)
		}
		return found
	}
	for seed := range uint64(500) {
		target := randomTarget(t, rand.New(rand.NewPCG(seed, 0)))

		operator, want := &cluster{objects: all}, referenced(target)
		_, err := inputs.Pin(t.Context(), operator, namespace, &target)
		if slices.Sort(operator.asked); err != nil || !slices.Equal(operator.asked, want) {
			t.Fatalf("seed %d: Pin asked for %v, and the references are %v (%v)", seed, operator.asked, want, err)
		}

		runner, want := &cluster{objects: all}, referenced(target)
		_, err = inputs.Read(t.Context(), runner, namespace, target)
		if slices.Sort(runner.asked); err != nil || !slices.Equal(runner.asked, want) {
			t.Fatalf("seed %d: Read asked for %v, and the references are %v (%v)", seed, runner.asked, want, err)
		}
		for _, name := range want {
			if _, err := inputs.Read(t.Context(), &cluster{objects: all, broken: name}, namespace, target); !errors.Is(err, errDown) {
				t.Fatalf("seed %d: %s is a reference, and the snapshot does without it (%v)", seed, name, err)
			}
		}
	}
}
