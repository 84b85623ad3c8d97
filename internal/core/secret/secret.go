// Package secret gives secret values a type that cannot be printed by accident, and fingerprints them.
package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// Mask stands in for a secret wherever one would have been shown.
const Mask = "(redacted)"

// Value is a secret. It prints and marshals as Mask; every use of its content goes through Reveal.
// The zero Value is empty.
type Value struct {
	// Behind a pointer, because fmt prints unexported fields by reflection without calling their methods.
	text *string
}

// New wraps text.
func New(text string) Value { return Value{text: &text} }

// Map wraps the data of a Kubernetes Secret.
func Map(data map[string][]byte) map[string]Value {
	values := make(map[string]Value, len(data))
	for key, raw := range data {
		values[key] = New(string(raw))
	}
	return values
}

// Reveal returns the content.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// Trimmed is the value without the space, line break or byte order mark that an editor or a shell has put around it.
func (v Value) Trimmed() Value { return New(strings.Trim(v.Reveal(), "\uFEFF \t\r\n")) }

// Empty reports whether there is no content.
func (v Value) Empty() bool { return v.text == nil || *v.text == "" }

// Format prints Mask for every verb.
func (Value) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, Mask) }

// MarshalText keeps the content out of JSON, YAML and structured logs.
func (Value) MarshalText() ([]byte, error) { return []byte(Mask), nil }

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
