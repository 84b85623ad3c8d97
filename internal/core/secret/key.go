package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Key makes fingerprints. Without it, a fingerprint is no help in guessing a value.
type Key struct{ Value }

// NewKey returns a random key of 256 bits.
func NewKey() Key { return Key{New(rand.Text() + rand.Text())} }

// Fingerprint is an HMAC of the parts. The purpose keeps equal values in different places from looking equal.
func (k Key) Fingerprint(purpose string, parts ...Value) string {
	mac := hmac.New(sha256.New, []byte(k.Reveal()))
	for _, part := range append([]Value{New(purpose)}, parts...) {
		text := part.Reveal()
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(text))))
		mac.Write([]byte(text))
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
