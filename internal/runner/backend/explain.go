package backend

import (
	"regexp"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

var (
	wrongKey   = regexp.MustCompile(`decryption failed for all provided methods|Unable to fetch encryption key data.*(IncorrectKey|InvalidCiphertext|NotFound)Exception`)
	missingKey = regexp.MustCompile(`state file is encrypted and can ?not be read without an encryption configuration`)
)

// unwrapped undoes the wrapping of the engine's messages, and drops the rule that it may draw beside them.
func unwrapped(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "│", " ")), " ")
}

// Explain names the failure behind an engine's error text if it is a wrong or missing encryption key.
// For any other text it returns nil.
func Explain(engineError string) error {
	text := unwrapped(engineError)
	switch {
	case wrongKey.MatchString(text):
		return failure.Permanent(v1alpha1.ReasonEncryptionKeyWrong,
			"the key in state.encryption does not exist or is not the one that the state was encrypted with: "+
				"restore that key or, to change keys, name it in state.encryption.previous")
	case missingKey.MatchString(text):
		return failure.Permanent(v1alpha1.ReasonEncryptionKeyWrong,
			"the state is encrypted and no key is given: name its key in state.encryption or, to turn encryption off, in state.encryption.previous")
	}
	return nil
}
