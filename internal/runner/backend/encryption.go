package backend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// A slot is the name under which a key's metadata is stored with the state. The engine shows a key only
// the metadata in its own slot, and lets no two keys share one. So the key that wrote the state keeps the
// slot found there, whatever its name, and a new key takes the other of these two.
const (
	firstSlot  = "silken-a"
	secondSlot = "silken-b"
)

// cheapIterations is the fewest that the engine allows. Stretching adds nothing to a random key.
const cheapIterations = 200_000

// method is a way to read or write state. Without a key, it is plain text.
type method struct {
	key  *key
	slot string
}

func (b *Backend) encryptionEnv(ctx context.Context, stored []byte) ([]string, error) {
	methods, err := b.methods(ctx, parseEnvelope(stored))
	if err != nil || len(methods) == 0 {
		return nil, err
	}
	file := hclwrite.NewFile()
	addresses := make([]hcl.Traversal, len(methods))
	for i, method := range methods {
		if addresses[i], err = b.declare(file.Body(), method); err != nil {
			return nil, err
		}
	}
	state := file.Body().AppendNewBlock("state", nil).Body()
	state.SetAttributeTraversal("method", addresses[0])
	if len(addresses) > 1 {
		state.AppendNewBlock("fallback", nil).Body().SetAttributeTraversal("method", addresses[1])
	}
	if methods[0].key != nil {
		file.Body().AppendNewBlock("plan", nil).Body().SetAttributeTraversal("method", addresses[0])
	}
	return []string{"TF_ENCRYPTION=" + string(file.Bytes())}, nil
}

// methods returns the method to write with and, if the stored state needs another, the one to read it with.
// The engine rewrites state that it read with the second, even in an apply that changes nothing.
func (b *Backend) methods(ctx context.Context, stored envelope) ([]method, error) {
	slot := stored.slot()
	switch {
	case b.current == nil && (b.earlier == nil || slot == ""):
		return nil, nil
	case b.current == nil:
		return []method{{}, {b.earlier, slot}}, nil
	case stored.plain():
		return []method{{b.current, firstSlot}, {}}, nil
	case b.earlier == nil || slot == "":
		return []method{{b.current, cmp.Or(slot, firstSlot)}}, nil
	}
	// Both keys are given, and only a trial can tell whether the change has been made.
	if changed, err := b.opens(ctx, b.current, stored); err != nil || changed {
		return []method{{b.current, slot}}, err
	}
	if slot == firstSlot {
		return []method{{b.current, secondSlot}, {b.earlier, slot}}, nil
	}
	return []method{{b.current, firstSlot}, {b.earlier, slot}}, nil
}

// declare adds a method with its key provider, and returns its address.
func (b *Backend) declare(body *hclwrite.Body, m method) (hcl.Traversal, error) {
	if m.key == nil {
		body.AppendNewBlock("method", []string{"unencrypted", "silken"})
		return address("method", "unencrypted", "silken"), nil
	}
	kind := "pbkdf2"
	if m.key.kms != nil {
		kind = "aws_kms"
	}
	provider := body.AppendNewBlock("key_provider", []string{kind, m.key.name}).Body()
	provider.SetAttributeValue("encrypted_metadata_alias", cty.StringVal(m.slot))
	if m.key.kms != nil {
		setAll(provider, b.config().KMSKey(*m.key.kms))
	} else if err := b.setPassphrase(provider, m.key); err != nil {
		return nil, err
	}
	body.AppendNewBlock("method", []string{"aes_gcm", m.key.name}).Body().SetAttributeTraversal("keys", address("key_provider", kind, m.key.name))
	return address("method", "aes_gcm", m.key.name), nil
}

// setPassphrase goes through a file, because every provider and provisioner inherits TF_ENCRYPTION.
func (b *Backend) setPassphrase(provider *hclwrite.Body, k *key) error {
	path := filepath.Join(b.settings.Scratch, "state-key-"+k.name)
	if err := os.WriteFile(path, []byte(k.passphrase.Reveal()), 0o600); err != nil {
		return fmt.Errorf("writing the state's key: %w", err)
	}
	provider.SetAttributeRaw("passphrase", hclwrite.TokensForFunctionCall("file", hclwrite.TokensForValue(cty.StringVal(path))))
	if generated(k.passphrase) {
		setAll(provider, map[string]cty.Value{"iterations": cty.NumberIntVal(cheapIterations), "hash_function": cty.StringVal("sha256")})
	}
	return nil
}

func address(root, kind, name string) hcl.Traversal {
	return hcl.Traversal{hcl.TraverseRoot{Name: root}, hcl.TraverseAttr{Name: kind}, hcl.TraverseAttr{Name: name}}
}

func setAll(body *hclwrite.Body, settings map[string]cty.Value) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		body.SetAttributeValue(name, settings[name])
	}
}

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
