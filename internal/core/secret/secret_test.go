package secret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/silken-operator/silken/internal/core/secret"
)

func TestAValueNeverPrintsItsContent(t *testing.T) {
	value := secret.New("hunter2")
	holder := struct {
		Exported secret.Value
		hidden   secret.Value
		Keyed    map[string]secret.Key
	}{value, value, map[string]secret.Key{"k": {Value: value}}}

	encoded, err := json.Marshal(holder)
	if err != nil {
		t.Fatal(err)
	}
	shown := []string{string(encoded)}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		shown = append(shown, fmt.Sprintf(verb, value), fmt.Sprintf(verb, holder), fmt.Sprintf(verb, &holder))
	}
	for _, text := range shown {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, secret.Mask) {
			t.Errorf("shown as %s", text)
		}
	}
}

func TestFingerprintsDifferByKeyPurposeAndPartBoundaries(t *testing.T) {
	key, ab := secret.NewKey(), secret.New("ab")
	base := key.Fingerprint("p", ab)
	if again := key.Fingerprint("p", secret.New("ab")); again != base {
		t.Errorf("the same value gave %s and %s", base, again)
	}
	for name, other := range map[string]string{
		"key":     secret.NewKey().Fingerprint("p", ab),
		"purpose": key.Fingerprint("q", ab),
		"value":   key.Fingerprint("p", secret.New("ac")),
		"parts":   key.Fingerprint("p", secret.New("a"), secret.New("b")),
	} {
		if other == base {
			t.Errorf("another %s gave the same fingerprint", name)
		}
	}
}
