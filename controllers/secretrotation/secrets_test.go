package secretrotation

import (
	"encoding/base64"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/internal/core/secret"
)

func TestARefusalThatQuotesASecretShowsNoValue(t *testing.T) {
	value := []byte("correct-horse-battery")
	err := withoutValues(fmt.Errorf("denied %s", value), &corev1.Secret{Data: map[string][]byte{"password": value}})
	encoded := withoutValues(fmt.Errorf("denied %s", base64.StdEncoding.EncodeToString(value)), &corev1.Secret{Data: map[string][]byte{"password": value}})
	if want := "denied " + secret.Mask; err.Error() != want || encoded.Error() != want {
		t.Errorf("got %q and %q, want %q", err, encoded, want)
	}
}
