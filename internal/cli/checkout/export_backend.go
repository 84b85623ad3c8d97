package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/stateconfig"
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
	s3 := stateconfig.S3{S3State: *state.S3, Namespace: e.workspace.Namespace, Workspace: e.workspace.Name}
	// A later Run than the one that is repeated may have moved the state.
	if at := e.workspace.Status.State; at != nil && at.Key != "" {
		s3.Bucket, s3.Key = at.Bucket, at.Key
	}
	e.files[e.module.LastOverride("backend")] = s3.Override(isTerraform(e.target.Configuration))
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

func (e *export) addBackendSettings(state v1alpha1.ModuleState) (err error) {
	if len(state.Config) > 0 {
		e.Init = append(e.Init, "-backend-config="+backendSettingsFile)
		e.files[filepath.Join(e.root, backendSettingsFile)], err = stateconfig.FromModule(state)
	}
	return err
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

func (e *export) addEncryption(key v1alpha1.EncryptionKey, s3 stateconfig.S3) {
	var text []byte
	if kms := key.AWSKMS; kms != nil {
		text = fmt.Appendf(nil, encryptionTemplate, "aws_kms", variables.File(s3.KMSKey(*kms)), "")
	} else {
		text = fmt.Appendf(nil, "variable %q {\ntype = string\nsensitive = true\nephemeral = true\n}\n\n", passphraseVariable)
		// The second key never encrypts, so the least stretching that the engine allows will do.
		text = fmt.Appendf(text, encryptionTemplate, "pbkdf2", "passphrase = var."+passphraseVariable+"\n", "iterations = 200000\nhash_function = \"sha256\"\n")
		e.need(variablePrefix+passphraseVariable, keyOf("Secret", *key.SecretKeyRef)+", with any final newline")
	}
	e.files[filepath.Join(e.root, encryptionFile)] = hclwrite.Format(text)
}
