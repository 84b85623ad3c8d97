package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/variables"
)

const (
	backendSettingsFile = "silken.tfbackend"
	encryptionFile      = "silken_encryption.tf"
	passphraseVariable  = "silken_state_passphrase"
)

func (e *export) addBackend() error {
	state := cmp.Or(e.target.Configuration.State, &v1alpha1.State{})
	switch {
	case state.FromModule != nil:
		return e.addBackendSettings(*state.FromModule)
	case state.S3 == nil:
		return errors.New("the Run names no state")
	}
	s3 := *state.S3
	// A later Run than the one that is repeated may have moved the state.
	if at := e.workspace.Status.State; at != nil && at.Key != "" {
		s3.Bucket, s3.Key = at.Bucket, at.Key
	}
	e.files[e.module.LastOverride("backend")] = hclwrite.Format(fmt.Appendf(nil, "terraform {\nbackend \"s3\" {\n%s}\n}\n", variables.File(e.s3Settings(s3))))
	if s3.Region == "" {
		e.need("AWS_REGION", "the region of bucket "+s3.Bucket)
	}
	if s3.SecretRef != nil {
		e.warn("the Workspace reaches its state with Secret %s, and the export with your own AWS credentials", s3.SecretRef.Name)
	}
	if key := cmp.Or(state.Encryption, &v1alpha1.Encryption{}).EncryptionKey; key.SecretKeyRef != nil || key.AWSKMS != nil {
		e.addEncryption(key, s3)
	}
	return nil
}

func (e *export) addBackendSettings(state v1alpha1.ModuleState) error {
	if len(state.Config) == 0 {
		return nil
	}
	settings := map[string]cty.Value{}
	for name, setting := range state.Config {
		var value ctyjson.SimpleJSONValue
		// A null is decoded as no bytes.
		if err := value.UnmarshalJSON([]byte(cmp.Or(string(setting.Raw), "null"))); err != nil {
			return fmt.Errorf("state.fromModule.config.%s: %w", name, err)
		}
		settings[name] = value.Value
	}
	// An override file would replace the module's backend block, not complete it.
	e.files[filepath.Join(e.root, backendSettingsFile)] = variables.File(settings)
	e.Init = append(e.Init, "-backend-config="+backendSettingsFile)
	return nil
}

func (e *export) s3Settings(s3 v1alpha1.S3State) map[string]cty.Value {
	settings := access(s3.Region, s3.AssumeRole)
	maps.Copy(settings, map[string]cty.Value{
		"bucket": cty.StringVal(s3.Bucket), "key": cty.StringVal(s3.Key), "use_lockfile": cty.True, "skip_region_validation": cty.True,
	})
	if s3.UsePathStyle != nil {
		settings["use_path_style"] = cty.BoolVal(*s3.UsePathStyle)
	}
	if s3.Endpoint != "" {
		settings["endpoints"] = cty.ObjectVal(map[string]cty.Value{"s3": cty.StringVal(s3.Endpoint)})
	}
	if s3.KMSKeyID != "" {
		settings["encrypt"], settings["kms_key_id"] = cty.True, cty.StringVal(s3.KMSKeyID)
	}
	if !isTerraform(e.target.Configuration) {
		settings["state_tags"], settings["lock_tags"] = e.tags(s3.StateTags), e.tags(s3.LockTags)
	}
	return settings
}

// tags keeps the owner's, which bucket policies may ask for and which tell other Workspaces to keep off.
func (e *export) tags(given v1alpha1.ObjectTags) cty.Value {
	all := map[string]cty.Value{"silken.dev/namespace": cty.StringVal(e.workspace.Namespace), "silken.dev/workspace": cty.StringVal(e.workspace.Name)}
	for key, value := range given {
		all[key] = cty.StringVal(string(value))
	}
	return cty.ObjectVal(all)
}

// access is what the S3 backend and the KMS key provider have in common. Compatible stores have no STS to ask.
func access(region string, role *v1alpha1.AssumeRole) map[string]cty.Value {
	settings := map[string]cty.Value{"skip_credentials_validation": cty.True, "skip_requesting_account_id": cty.True}
	if region != "" {
		settings["region"] = cty.StringVal(region)
	}
	if role != nil {
		fields := map[string]cty.Value{"role_arn": cty.StringVal(role.RoleARN)}
		if role.ExternalID != "" {
			fields["external_id"] = cty.StringVal(role.ExternalID)
		}
		settings["assume_role"] = cty.ObjectVal(fields)
	}
	return settings
}

// encryptionTemplate declares the one key twice. Silken keeps its metadata under either of two names, and only
// the stored state tells which. Silken reads state under any name, so it does not matter that this writes the first.
const encryptionTemplate = `terraform {
encryption {
key_provider %[1]q "silken" {
%[2]sencrypted_metadata_alias = "silken-a"
}
key_provider %[1]q "silken_rekeyed" {
%[2]s%[3]sencrypted_metadata_alias = "silken-b"
}
method "aes_gcm" "silken" {
keys = key_provider.%[1]s.silken
}
method "aes_gcm" "silken_rekeyed" {
keys = key_provider.%[1]s.silken_rekeyed
}
state {
method = method.aes_gcm.silken
fallback {
method = method.aes_gcm.silken_rekeyed
}
}
plan {
method = method.aes_gcm.silken
}
}
}
`

func (e *export) addEncryption(key v1alpha1.EncryptionKey, s3 v1alpha1.S3State) {
	var text []byte
	if kms := key.AWSKMS; kms != nil {
		settings := access(cmp.Or(kms.Region, s3.Region), s3.AssumeRole)
		settings["kms_key_id"], settings["key_spec"] = cty.StringVal(kms.KeyID), cty.StringVal("AES_256")
		text = fmt.Appendf(nil, encryptionTemplate, "aws_kms", variables.File(settings), "")
	} else {
		text = fmt.Appendf(nil, "variable %q {\ntype = string\nsensitive = true\nephemeral = true\n}\n\n", passphraseVariable)
		// The second key never encrypts, so the least stretching that the engine allows will do.
		text = fmt.Appendf(text, encryptionTemplate, "pbkdf2", "passphrase = var."+passphraseVariable+"\n", "iterations = 200000\nhash_function = \"sha256\"\n")
		e.need(variablePrefix+passphraseVariable, keyOf("Secret", *key.SecretKeyRef)+", with any final newline")
	}
	e.files[filepath.Join(e.root, encryptionFile)] = hclwrite.Format(text)
}
