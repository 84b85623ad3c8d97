//go:build integration

package backend_test

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/backend"
)

type key struct {
	spec  v1alpha1.EncryptionKey
	value secret.Value
}

func passphrase(text string) *key { return &key{inSecret(), secret.New(text)} }

func newGeneratedKey() *key {
	raw := make([]byte, 32)
	_, _ = rand.Read(raw)
	return passphrase(hex.EncodeToString(raw) + "\n")
}

func kmsClient(t *testing.T) *kms.Client {
	fromBed(t, "AWS_ENDPOINT_URL")
	return kms.NewFromConfig(must(backend.New(t.Context(), newSettings(t))).AWS())
}

func inKMS(id string) *key {
	return &key{spec: v1alpha1.EncryptionKey{AWSKMS: &v1alpha1.AWSKMSKey{KeyID: id}}}
}

func newKMSKey(t *testing.T) *key {
	return inKMS(*must(kmsClient(t).CreateKey(t.Context(), &kms.CreateKeyInput{})).KeyMetadata.Arn)
}

func encrypted(settings backend.Settings, current, previous *key) backend.Settings {
	if current == nil && previous == nil {
		return settings
	}
	settings.State.Encryption = &v1alpha1.Encryption{}
	if current != nil {
		settings.State.Encryption.EncryptionKey, settings.Key = current.spec, current.value
	}
	if previous != nil {
		settings.State.Encryption.Previous, settings.EarlierKey = &previous.spec, previous.value
	}
	return settings
}

// migrate changes the key, and checks that the change is made once and that the new key then suffices.
func migrate(t *testing.T, settings backend.Settings, lineage string, from, to *key) {
	t.Helper()
	r := start(t, encrypted(settings, to, from))
	if got := r.converge(); got != lineage {
		t.Fatalf("the lineage went from %s to %s", lineage, got)
	}
	migrated := r.stored()
	if strings.Contains(migrated, marker) != (to == nil) {
		t.Fatalf("the bucket holds %s", migrated)
	}
	again, alone := start(t, encrypted(settings, to, from)), start(t, encrypted(settings, to, nil))
	if !slices.Equal(again.env, alone.env) {
		t.Fatalf("after the change the previous key is still in use: %s", again.env)
	}
	alone.tofu("init")
	if alone.tofu("apply", "-auto-approve"); alone.stored() != migrated {
		t.Fatal("the run after the change wrote the state again")
	}
}

func TestEncryptionIsTurnedOnChangedAndTurnedOffWithoutLosingState(t *testing.T) {
	for name, keys := range map[string]func(*testing.T) []*key{
		"on, twice changed and off": func(*testing.T) []*key {
			return []*key{nil, newGeneratedKey(), newGeneratedKey(), newGeneratedKey(), nil}
		},
		"from a Secret to KMS and back": func(t *testing.T) []*key { return []*key{newGeneratedKey(), newKMSKey(t), newGeneratedKey()} },
		"KMS on and off":                func(t *testing.T) []*key { return []*key{nil, newKMSKey(t), nil} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings, keys := newSettings(t), keys(t)
			lineage := start(t, encrypted(settings, keys[0], nil)).converge()
			for i := range keys[1:] {
				migrate(t, settings, lineage, keys[i], keys[i+1])
			}
		})
	}
}

func TestOneKMSKeyGivesWayToAnother(t *testing.T) {
	// KMS refuses to decrypt under another key than the one named. moto does not, so this proxy does.
	moto := kmsClient(t)
	t.Setenv("AWS_ENDPOINT_URL", proxy(t, fromBed(t, "AWS_ENDPOINT_URL"), func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
		var asked kms.DecryptInput
		if json.Unmarshal(body, &asked) != nil || asked.CiphertextBlob == nil || *must(moto.Decrypt(t.Context(), &asked)).KeyId == *asked.KeyId {
			return true
		}
		http.Error(w, `{"__type": "IncorrectKeyException"}`, http.StatusBadRequest)
		return false
	}))
	settings, first, second := newSettings(t), newKMSKey(t), newKMSKey(t)
	migrate(t, settings, start(t, encrypted(settings, first, nil)).converge(), first, second)

	_, err := start(t, encrypted(settings, first, nil)).try("init")
	wantFailure(t, backend.Explain(fmt.Sprint(err)), v1alpha1.ReasonEncryptionKeyWrong, true, "restore that key")
}

func TestAWrongOrMissingKeyIsNamedAndWritesNothing(t *testing.T) {
	t.Parallel()
	settings := newSettings(t)
	right := start(t, encrypted(settings, newGeneratedKey(), nil))
	right.converge()
	before := right.stored()
	for name, test := range map[string]struct {
		current, previous *key
		text              string
	}{
		"none":                {nil, nil, "no key is given"},
		"wrong":               {newGeneratedKey(), nil, "restore that key"},
		"both wrong":          {newGeneratedKey(), newGeneratedKey(), "restore that key"},
		"wrong to turn off":   {nil, newGeneratedKey(), "restore that key"},
		"of another kind":     {newKMSKey(t), nil, "restore that key"},
		"that does not exist": {inKMS("00000000-0000-4000-8000-000000000000"), nil, "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			wrong := encrypted(settings, test.current, test.previous)
			wrong.Scratch = t.TempDir()
			r := start(t, wrong)
			_, initErr := r.try("init")
			// A data directory from an earlier init lets the later commands get as far as the state.
			r.env = append(r.env, "TF_DATA_DIR="+right.root+"/data")
			_, pullErr := r.try("state", "pull")
			for _, text := range []string{fmt.Sprint(initErr), fmt.Sprint(pullErr), r.diagnostics("apply", "-auto-approve", "-json")} {
				wantFailure(t, backend.Explain(text), v1alpha1.ReasonEncryptionKeyWrong, true, test.text)
			}
			if r.stored() != before {
				t.Error("the state was written")
			}
		})
	}
}

func TestPlainStateThatAppearsDuringARunIsRefused(t *testing.T) {
	t.Parallel()
	r := start(t, encrypted(newSettings(t), newGeneratedKey(), nil))
	r.tofu("init")
	r.upload("", `{"version": 4, "terraform_version": "1.11.5", "serial": 9, "lineage": "planted"}`)
	if _, err := r.try("state", "pull"); !strings.Contains(fmt.Sprint(err), "unencrypted") {
		t.Errorf("got %v", err)
	}
}

func TestThePlanIsEncryptedAndTheKeyIsInNoFileOrEnvironment(t *testing.T) {
	t.Parallel()
	current := newGeneratedKey()
	text := strings.TrimSpace(current.value.Reveal())
	r := prepare(t, encrypted(newSettings(t), current, nil), map[string]string{"main.tf": module + printsEnvironment})
	r.tofu("init")
	r.tofu("plan", "-out=saved")
	if strings.Contains(strings.Join(r.inherited("apply", "saved"), "\n"), text) || len(r.holding(text)) > 0 {
		t.Errorf("the key is in the environment or in %v", r.holding(text))
	}
	if found := r.holding(marker); !slices.Equal(found, []string{"module/main.tf"}) {
		t.Errorf("planned values can be read in %v", found)
	}
}

func (r *run) metadata() map[string][]byte {
	var state struct{ Meta map[string][]byte }
	must(0, json.Unmarshal([]byte(r.stored()), &state))
	return state.Meta
}

// The time that the derivation adds is logged. It depends on the machine, so the test goes by what decides it.
func TestAGeneratedKeyGetsTheCheapestDerivation(t *testing.T) {
	plain, keyed := start(t, newSettings(t)), start(t, encrypted(newSettings(t), newGeneratedKey(), nil))
	plain.converge()
	keyed.converge()
	if meta := fmt.Sprintf("%s", keyed.metadata()); !strings.Contains(meta, `"iterations":200000,"hash_function":"sha256"`) {
		t.Errorf("the key was derived as %s", meta)
	}
	least := func(r *run, args []string) time.Duration {
		r.tofu(args...)
		first := r.cpu
		r.tofu(args...)
		return min(first, r.cpu)
	}
	for _, args := range [][]string{{"init"}, {"state", "pull"}, {"apply", "-auto-approve"}} {
		t.Logf("%v: %s more processor time", args, least(keyed, args)-least(plain, args))
	}
}

// byHand is the documented way to read or write encrypted state with no Silken.
func byHand(t *testing.T, state *v1alpha1.S3State, kind, settings, keyFile string) *run {
	return workingCopy(t, map[string]string{"key": keyFile, "main.tf": module + fmt.Sprintf(`
terraform {
  backend "s3" {
    bucket = %q
    key    = %q
  }
  encryption {
    key_provider %[3]q "state" {
      %[4]s
    }
    method "aes_gcm" "state" {
      keys = key_provider.%[3]s.state
    }
    state {
      method = method.aes_gcm.state
    }
  }
}`, state.Bucket, state.Key, kind, settings)})
}

func TestPlainTofuReadsTheStateWithTheKeyAndTheStoredAlias(t *testing.T) {
	for name, current := range map[string]*key{"pbkdf2": newGeneratedKey(), "aws_kms": newKMSKey(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, encrypted(newSettings(t), current, nil))
			lineage := r.converge()
			settings := `passphrase = file("key")`
			if current.spec.AWSKMS != nil {
				settings = fmt.Sprintf("kms_key_id = %q\nkey_spec = \"AES_256\"", current.spec.AWSKMS.KeyID)
			}
			settings += fmt.Sprintf("\nencrypted_metadata_alias = %q", slices.Collect(maps.Keys(r.metadata()))[0])
			reader := byHand(t, r.settings.State.S3, name, settings, current.value.Reveal())
			if reader.tofu("init"); reader.lineage() != lineage {
				t.Error("it read another state")
			}
		})
	}
}

func TestStateEncryptedByHandIsAdoptedAndAPassphraseKeepsTheStrongDerivation(t *testing.T) {
	t.Parallel()
	settings, current := newSettings(t), passphrase("cafe\u0301 \"${x}\" \\ correct horse\r\n")
	before := byHand(t, settings.State.S3, "pbkdf2", "passphrase = file(\"key\")\niterations = 200000", current.value.Reveal())
	before.tofu("init")
	before.tofu("apply", "-auto-approve")

	// With a previous key beside it, the passphrase must also pass Silken's own trial.
	r := start(t, encrypted(settings, current, newGeneratedKey()))
	r.tofu("init")
	if applied := r.tofu("apply", "-auto-approve", "-replace=terraform_data.a"); !strings.Contains(applied, "1 destroyed") {
		t.Errorf("the state was not adopted: %s", applied)
	}
	if meta := string(r.metadata()["key_provider.pbkdf2.state"]); !strings.Contains(meta, `"iterations":600000,"hash_function":"sha512"`) {
		t.Errorf("the derivation is %s", meta)
	}
}
