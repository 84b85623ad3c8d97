package credential

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"testing/cryptotest"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

func block(label string, content []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content}))
}

func TestAKeyHasItsTypeAndSizeAndAPublicHalfHoweverItIsSaved(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 5)
	for want, spec := range map[string]v1alpha1.Generate{
		"Ed25519":  {Type: v1alpha1.ValueEd25519},
		"P-256":    {Type: v1alpha1.ValueECDSA},
		"P-384":    {Type: v1alpha1.ValueECDSA, Bits: 384},
		"P-521":    {Type: v1alpha1.ValueECDSA, Bits: 521},
		"RSA 2048": {Type: v1alpha1.ValueRSA, Bits: 2048},
		"RSA 3072": {Type: v1alpha1.ValueRSA},
	} {
		text := generated(t, spec)
		decoded, rest := pem.Decode([]byte(text))
		if decoded == nil || decoded.Type != "PRIVATE KEY" || len(rest) > 0 {
			t.Fatalf("%s is not one block of PKCS #8", want)
		}
		key, err := x509.ParsePKCS8PrivateKey(decoded.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		got, forms := "", []string{text}
		switch key := key.(type) {
		case ed25519.PrivateKey:
			got = "Ed25519"
		case *ecdsa.PrivateKey:
			encoded, err := x509.MarshalECPrivateKey(key)
			if err != nil {
				t.Fatal(err)
			}
			got, forms = key.Params().Name, append(forms, block("EC PRIVATE KEY", encoded))
		case *rsa.PrivateKey:
			got, forms = fmt.Sprint("RSA ", key.N.BitLen()), append(forms, block("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)))
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		public, err := x509.MarshalPKIXPublicKey(key.(crypto.Signer).Public())
		if err != nil {
			t.Fatal(err)
		}
		for _, form := range forms {
			for how, saved := range map[string]string{
				"as it is":            form,
				"with CRLF":           strings.ReplaceAll(form, "\n", "\r\n"),
				"with a BOM":          "\ufeff" + form,
				"with no last LF":     strings.TrimSpace(form),
				"among text":          "Bag Attributes\n  name: a\n" + form + "Keep this safe.",
				"after another block": block("EC PARAMETERS", []byte{6, 0}) + form,
			} {
				if half, err := Public(secret.New(saved)); err != nil || string(half) != block("PUBLIC KEY", public) {
					t.Errorf("%s %s: got %q, %v", want, how, half, err)
				}
			}
		}
	}
}

func TestWhatIsNoPrivateKeyIsRefusedInWordsThatDoNotDependOnIt(t *testing.T) {
	key := generated(t, v1alpha1.Generate{Type: v1alpha1.ValueEd25519})
	public, err := Public(secret.New(key))
	if err != nil {
		t.Fatal(err)
	}
	_, ofNothing := Public(secret.Value{})
	wantRefusal(t, ofNothing, v1alpha1.ReasonValueInvalid, "PKCS #8")
	for _, text := range []string{
		"canary", string(public), key[:len(key)/2], block("PRIVATE KEY", nil), block("CANARY PRIVATE KEY", []byte("canary")),
		block("ENCRYPTED PRIVATE KEY", []byte{0x30, 0}), block("OPENSSH PRIVATE KEY", []byte("openssh-key-v1")),
		block("RSA PRIVATE KEY", make([]byte, maxKeyBytes+1)),
	} {
		_, err := Public(secret.New(text))
		wantRefusal(t, err, v1alpha1.ReasonValueInvalid)
		if err.Error() != ofNothing.Error() {
			t.Errorf("%q: got %q", text, err)
		}
	}
}
