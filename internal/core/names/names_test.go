package names_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestNamesOfStoredObjectsStayAsTheyAre(t *testing.T) {
	for got, want := range map[string]string{
		names.Runner(names.Run("db", 3)):                            "db-3-runner",
		names.ServiceAccount("db", ""):                              "silken-db",
		names.FingerprintKey("db"):                                  "silken-fingerprint-db",
		names.RotationKey("db"):                                     "silken-rotation-db",
		names.Staging("db"):                                         "silken-staged-db",
		names.Label(strings.Repeat("a", 200)):                       strings.Repeat("a", 52) + "-c2a908d98f",
		names.Record(v1alpha1.StateLocation{Bucket: "b", Key: "k"}): "silken-record-710800c9e207017de17b",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryValidNameGivesValidAndDistinctChildren(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	owners := map[string]string{}
	for range 2000 {
		name := "w"
		for limit := random.IntN(250); len(name) < limit; {
			name += []string{"a", "a", "a", "-b", ".c"}[random.IntN(5)]
		}
		pod := names.Runner(names.Run(name, 99_999_999))
		problems := append(validation.IsValidLabelValue(names.Label(name)), validation.IsDNS1123Subdomain(pod)...)
		if len(problems) > 0 || len(pod) > 63 {
			t.Fatalf("%s gave the pod %s: %v", name, pod, problems)
		}
		if other, taken := owners[pod]; taken && other != name {
			t.Fatalf("%s and %s share the pod %s", name, other, pod)
		}
		owners[pod] = name
	}
}
