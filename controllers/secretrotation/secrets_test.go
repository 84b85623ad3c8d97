package secretrotation

import (
	"encoding/base64"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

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

// A Workspace can name one variable twice, and so have a ConfigMap among what it reads a rotated key through.
func TestAConfigMapIsNotTakenForTheSecretOfItsName(t *testing.T) {
	api := fake.NewClientBuilder().WithObjects(
		&corev1.Secret{ObjectMeta: inModel("db")}, &corev1.ConfigMap{ObjectMeta: inModel("db"), Data: map[string]string{"host": "here"}},
	).Build()
	once, found := &secretsOnce{Reader: api, seen: map[string]*corev1.Secret{}}, &corev1.ConfigMap{ObjectMeta: inModel("db")}
	if err := once.Get(t.Context(), client.ObjectKeyFromObject(found), found); err != nil || found.Data["host"] != "here" {
		t.Errorf("got %v, %v", found.Data, err)
	}
}
