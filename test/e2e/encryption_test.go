//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// newStateKey returns what `openssl rand -hex 32` would.
func newStateKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return watchFor(hex.EncodeToString(key))
}

func (s *scene) newKMSKey() string {
	s.Helper()
	created, err := kms.NewFromConfig(bed.aws).CreateKey(s.Context(), &kms.CreateKeyInput{})
	s.must(err)
	return *created.KeyMetadata.Arn
}

func TestStateIsEncryptedRekeyedAndDecryptedInPlaceAndAWrongKeyWritesNothing(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	rightKey := newStateKey()
	s.putSecret("keys", map[string]string{"wrong": newStateKey(), "right": rightKey})
	wrong := v1alpha1.EncryptionKey{SecretKeyRef: &v1alpha1.KeyReference{Name: "keys", Key: "wrong"}}
	right := v1alpha1.EncryptionKey{SecretKeyRef: &v1alpha1.KeyReference{Name: "keys", Key: "right"}}
	inKMS := v1alpha1.EncryptionKey{AWSKMS: &v1alpha1.AWSKMSKey{KeyID: s.newKMSKey()}}
	use := func(key v1alpha1.EncryptionKey, previous *v1alpha1.EncryptionKey) {
		s.edit("app", func(ws *v1alpha1.Workspace) {
			ws.Spec.State = &v1alpha1.State{Encryption: &v1alpha1.Encryption{EncryptionKey: key, Previous: previous}}
		})
	}
	s.create(s.workspace("app", oneSink, passwordVar()))
	lineage := s.stateWhenReady(false).Lineage

	use(right, nil)
	if plain := s.pullWithPlainTofu(rightKey, s.stateWhenReady(true)); !strings.Contains(plain, "probe_secret") {
		t.Errorf("with the key, tofu reads %s", plain)
	}

	stateAndRecord := func() string {
		return s.object(defaultBucket, s.stateKey("app")) + s.object(defaultBucket, s.stateKey("app")+".silken.json")
	}
	before, requests := stateAndRecord(), len(s.probe.Events())
	use(wrong, nil)
	s.failing("app", v1alpha1.ReasonEncryptionKeyWrong, "state.encryption.previous")
	if stateAndRecord() != before || len(s.probe.Events()) != requests {
		t.Error("a run with the wrong key wrote state or the record, or reached the provider")
	}

	use(inKMS, &right)
	s.stateWhenReady(true)

	use(v1alpha1.EncryptionKey{}, &inKMS)
	if got := s.stateWhenReady(false).Lineage; got != lineage {
		t.Errorf("the lineage is %q, want %q", got, lineage)
	}
	if writes := s.probe.Writes("db"); len(writes) != 1 {
		t.Errorf("the sink was written %d times, want once", len(writes))
	}
}

// stateEnvelope is what a stored state shows without a key.
type stateEnvelope struct {
	Lineage string
	Meta    map[string]string
	Data    []byte `json:"encrypted_data"`
}

func (s *scene) stateWhenReady(encrypted bool) (envelope stateEnvelope) {
	s.Helper()
	s.ready("app")
	stored := s.object(defaultBucket, s.stateKey("app"))
	s.must(json.Unmarshal([]byte(stored), &envelope))
	if (len(envelope.Data) > 0) != encrypted || strings.Contains(stored, "probe_secret") == encrypted {
		s.Fatalf("want encrypted=%t, got the state %s", encrypted, stored)
	}
	return envelope
}

// pullWithPlainTofu reads the state as its owner would without Silken.
func (s *scene) pullWithPlainTofu(passphrase string, envelope stateEnvelope) string {
	s.Helper()
	var alias string
	for alias = range envelope.Meta {
		break
	}
	dir := s.TempDir()
	s.must(os.WriteFile(filepath.Join(dir, "terraform.tfstate"), []byte(s.object(defaultBucket, s.stateKey("app"))), 0o600))
	cmd := exec.CommandContext(s.Context(), "tofu", "-chdir="+dir, "state", "pull")
	cmd.Env = append(os.Environ(), fmt.Sprintf(`TF_ENCRYPTION=
key_provider "pbkdf2" "key" {
  passphrase               = %q
  encrypted_metadata_alias = %q
  iterations               = 200000
  hash_function            = "sha256"
}
method "aes_gcm" "key" { keys = key_provider.pbkdf2.key }
state { method = method.aes_gcm.key }
`, passphrase, alias))
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("tofu state pull: %v\n%s", err, out)
	}
	return string(out)
}
