package secretrotation

import (
	"cmp"
	"crypto/rand"
	"math/big"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

const defaultAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// alphabet returns the distinct characters to draw from, so that repeating one does not make it likelier.
func alphabet(spec v1alpha1.Generate) ([]byte, error) {
	distinct := slices.Compact(slices.Sorted(slices.Values([]byte(cmp.Or(spec.Alphabet, defaultAlphabet)))))
	if len(distinct) < 2 {
		return nil, failure.Permanent(v1alpha1.ReasonValueInvalid, "generate.alphabet has one distinct character, so every value would be the same: add more")
	}
	return distinct, nil
}

func generate(spec v1alpha1.Generate) (secret.Value, error) {
	characters, err := alphabet(spec)
	if err != nil {
		return secret.Value{}, err
	}
	value := make([]byte, spec.Length)
	for i := range value {
		drawn, err := rand.Int(rand.Reader, big.NewInt(int64(len(characters))))
		if err != nil {
			return secret.Value{}, err
		}
		value[i] = characters[drawn.Int64()]
	}
	return secret.New(string(value)), nil
}
