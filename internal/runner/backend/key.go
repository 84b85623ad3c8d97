package backend

import (
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

const (
	shortestPassphrase = 16
	generatedBytes     = 32
	// distinctBytes is far below the 30 or so different values among 32 random bytes.
	distinctBytes = 22
)

// key is a KMS key if kms is set, and otherwise a passphrase.
type key struct {
	// name is the key's label in the engine's configuration.
	name       string
	passphrase secret.Value
	kms        *v1alpha1.AWSKMSKey
}

func (b *Backend) loadKeys() (err error) {
	spec := b.settings.State.Encryption
	if spec == nil {
		return nil
	}
	b.current, err = newKey("silken", "state.encryption", spec.EncryptionKey, b.settings.Key)
	if err == nil && spec.Previous != nil {
		b.earlier, err = newKey("silken_previous", "state.encryption.previous", *spec.Previous, b.settings.EarlierKey)
	}
	return err
}

// newKey returns nil if spec names no key.
func newKey(name, field string, spec v1alpha1.EncryptionKey, value secret.Value) (*key, error) {
	var problem string
	switch {
	case spec.AWSKMS != nil:
		return &key{name: name, kms: spec.AWSKMS}, nil
	case spec.SecretKeyRef == nil:
		return nil, nil
	case !utf8.ValidString(value.Reveal()):
		problem = "is not UTF-8 text"
	case utf8.RuneCountInString(strings.TrimRight(value.Reveal(), "\r\n")) < shortestPassphrase:
		problem = "has fewer than 16 characters"
	default:
		return &key{name: name, passphrase: value}, nil
	}
	return nil, failure.Permanent(v1alpha1.ReasonStateInvalid,
		"key %q of Secret %q, named in %s, %s: store a key such as `openssl rand -hex 32` prints",
		spec.SecretKeyRef.Key, spec.SecretKeyRef.Name, field, problem)
}

var (
	hexDigits = regexp.MustCompile(`^[0-9a-fA-F]+$`)
	words     = regexp.MustCompile(`A*[A-Z][a-z]+|[a-z]{2,}|[A-Z]{2,}|[0-9]{2,}|[Aa]?[-_+/=]`)
	toStd     = strings.NewReplacer("-", "+", "_", "/")
)

// generated reports whether a passphrase is hex or base64 of enough random bytes to need no stretching.
// Randomness cannot be proved, so doubt gives false, which only costs time.
func generated(passphrase secret.Value) bool {
	text := strings.TrimRight(passphrase.Reveal(), "\r\n")
	if hexDigits.MatchString(text) {
		raw, err := hex.DecodeString(text)
		return err == nil && strings.ContainsAny(text, "abcdefABCDEF") && looksRandom(raw)
	}
	raw, err := base64.RawStdEncoding.DecodeString(toStd.Replace(strings.TrimRight(text, "=")))
	return err == nil && looksRandom(raw) && !wordy(text)
}

// looksRandom rules out short keys, encoded text and repeated patterns.
func looksRandom(raw []byte) bool {
	return len(raw) >= generatedBytes && !utf8.Valid(raw) && len(slices.Compact(slices.Sorted(slices.Values(raw)))) >= distinctBytes
}

// wordy reports whether words, numbers and separators make up over five sixths of the text.
// About half of random base64 looks so.
func wordy(text string) bool {
	covered := 0
	for _, word := range words.FindAllString(text, -1) {
		if strings.ContainsAny(word, "aeiouyAEIOUY0123456789-_+/=") {
			covered += len(word)
		}
	}
	return 6*covered > 5*len(text)
}
