package backend

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/kms"
	"golang.org/x/text/unicode/norm"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// envelope is a stored state, as far as it can be read without a key.
type envelope struct {
	Lineage string `json:"lineage"`
	Serial  uint64 `json:"serial"`
	// EngineVersion is set in plain state, and the fields after it in encrypted state.
	EngineVersion string            `json:"terraform_version"`
	Meta          map[string][]byte `json:"meta"`
	Data          []byte            `json:"encrypted_data"`
}

// keyMetadata is what the engine's key providers store in order to find the data key again.
type keyMetadata struct {
	Salt       []byte `json:"salt"`
	Iterations int    `json:"iterations"`
	Hash       string `json:"hash_function"`
	KeyLength  int    `json:"key_length"`
	WrappedKey []byte `json:"ciphertext_blob"`
}

// parseEnvelope gives the zero envelope for what is no state at all, which the engine then refuses in its own words.
func parseEnvelope(stored []byte) envelope {
	var parsed envelope
	if json.Unmarshal(stored, &parsed) != nil {
		return envelope{}
	}
	return parsed
}

func (e envelope) plain() bool { return e.EngineVersion != "" && e.Data == nil }

// slot is the name that the key's metadata is stored under, or empty if the state is not encrypted.
func (e envelope) slot() string {
	if len(e.Meta) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Keys(e.Meta)))
}

// opens reports whether the state was encrypted with k.
func (b *Backend) opens(ctx context.Context, k *key, stored envelope) (bool, error) {
	var meta keyMetadata
	if readable := json.Unmarshal(stored.Meta[stored.slot()], &meta) == nil; !readable || (k.kms != nil) != (meta.WrappedKey != nil) {
		return false, nil
	}
	if k.kms == nil {
		return passphraseOpens(k, meta, stored.Data), nil
	}
	client := kms.NewFromConfig(b.aws, func(options *kms.Options) { options.Region = cmp.Or(k.kms.Region, b.aws.Region) })
	_, err := client.Decrypt(ctx, &kms.DecryptInput{KeyId: &k.kms.KeyID, CiphertextBlob: meta.WrappedKey})
	if err != nil && !awserror.Is(err, "IncorrectKeyException", "InvalidCiphertextException", "AccessDeniedException") {
		return false, failure.New(v1alpha1.ReasonStateUnavailable, "cannot use KMS key %q of state.encryption: %s", k.kms.KeyID, awserror.Text(err))
	}
	return err == nil, nil
}

func passphraseOpens(k *key, meta keyMetadata, data []byte) bool {
	hash := sha512.New
	if meta.Hash == "sha256" {
		hash = sha256.New
	}
	// The engine normalizes every string.
	derived, err := pbkdf2.Key(hash, norm.NFC.String(k.passphrase.Reveal()), meta.Salt, meta.Iterations, meta.KeyLength)
	if err != nil {
		return false
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return false
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return false
	}
	_, err = gcm.Open(nil, nil, data, nil)
	return err == nil
}
