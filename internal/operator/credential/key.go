package credential

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

// maxKeyBytes has room for RSA of 16384 bits. Parsing a key checks it, at a cost that grows steeply with its size.
const maxKeyBytes = 10 << 10

var curves = map[int32]func() elliptic.Curve{256: elliptic.P256, 384: elliptic.P384, 521: elliptic.P521}

func privateKey(spec v1alpha1.Generate) (secret.Value, error) {
	key, err := newKey(spec)
	if err != nil {
		return secret.Value{}, err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return secret.Value{}, err
	}
	return secret.New(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))), nil
}

func newKey(spec v1alpha1.Generate) (crypto.Signer, error) {
	switch spec.Type {
	case v1alpha1.ValueEd25519:
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	case v1alpha1.ValueECDSA:
		curve, known := curves[cmp.Or(spec.Bits, 256)]
		if !known {
			return nil, invalidValue("generate.bits is %d: use 256, 384 or 521 for type ECDSA", spec.Bits)
		}
		return ecdsa.GenerateKey(curve(), rand.Reader)
	case v1alpha1.ValueRSA:
		return rsa.GenerateKey(rand.Reader, int(cmp.Or(spec.Bits, 3072)))
	default:
		return nil, invalidValue("generate.type %q is unknown: use Password, Hex, Base64, Ed25519, ECDSA or RSA", spec.Type)
	}
}

// Public returns the public half, in PKIX and PEM, of the first private key in a value. A person may have saved that,
// so it may be in PKCS #8, PKCS #1 or SEC 1, among other text and other blocks.
func Public(private secret.Value) ([]byte, error) {
	// The parsers' own errors are dropped, since they describe the value.
	unreadable := invalidValue("the value is not an unencrypted private key in PEM (PKCS #8, PKCS #1 or SEC 1), " +
		"so it has no public half: save such a key, or rotate to generate one")

	block, rest := pem.Decode([]byte(strings.TrimPrefix(private.Reveal(), "\ufeff")))
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil || len(block.Bytes) > maxKeyBytes {
		return nil, unreadable
	}
	public, found := publicHalf(block.Bytes)
	if !found {
		return nil, unreadable
	}
	encoded, err := x509.MarshalPKIXPublicKey(public)
	if err != nil {
		return nil, unreadable
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: encoded}), nil
}

// publicHalf tries each format, since tools do not all label their blocks rightly.
func publicHalf(encoded []byte) (public crypto.PublicKey, found bool) {
	if key, err := x509.ParsePKCS1PrivateKey(encoded); err == nil {
		return key.Public(), true
	}
	if key, err := x509.ParseECPrivateKey(encoded); err == nil {
		return key.Public(), true
	}
	parsed, err := x509.ParsePKCS8PrivateKey(encoded)
	if key, hasPublic := parsed.(interface{ Public() crypto.PublicKey }); err == nil && hasPublic {
		return key.Public(), true
	}
	return nil, false
}
