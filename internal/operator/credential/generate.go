// Package credential makes what a SecretRotation puts in a Secret: generated values, public keys and rendered templates.
// None of its errors holds any part of a value.
package credential

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

const defaultLength = 32

// Check says why Generate cannot work, for a spec that the API server accepts.
func Check(spec v1alpha1.Generate) error {
	if cmp.Or(spec.Type, v1alpha1.ValuePassword) != v1alpha1.ValuePassword {
		return nil
	}
	return checkPassword(spec)
}

// Generate returns a new random value. A private key is in PKCS #8 and PEM.
func Generate(spec v1alpha1.Generate) (secret.Value, error) {
	if err := Check(spec); err != nil {
		return secret.Value{}, err
	}
	switch spec.Type {
	case "", v1alpha1.ValuePassword:
		return password(spec), nil
	case v1alpha1.ValueHex:
		return secret.New(hex.EncodeToString(randomBytes(length(spec)))), nil
	case v1alpha1.ValueBase64:
		return secret.New(base64.StdEncoding.EncodeToString(randomBytes(length(spec)))), nil
	default:
		return privateKey(spec)
	}
}

func length(spec v1alpha1.Generate) int { return int(cmp.Or(spec.Length, defaultLength)) }

func randomBytes(count int) []byte {
	drawn := make([]byte, count)
	_, _ = rand.Read(drawn) // It never returns an error.
	return drawn
}

func invalidValue(format string, args ...any) error {
	return failure.Permanent(v1alpha1.ReasonValueInvalid, format, args...)
}
