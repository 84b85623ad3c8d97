package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/stateconfig"
	"github.com/silken-operator/silken/internal/core/variables"
)

const variablePrefix = "TF_VAR_"

// addVariables writes the ordinary values that the engine would not find by itself, and lists where the secret ones are.
func (e *export) addVariables() error {
	root := e.module.Root()
	set, problems := variables.Survey(root, e.root, e.target)
	if len(problems) > 0 {
		return problems[0]
	}
	winners, automatic, stem := map[string]variables.Assignment{}, map[string]string{}, "zz"
	for _, assignment := range set {
		winners[assignment.Name] = assignment
		if assignment.Automatic {
			// The engine reads these in the order of their names, and the last wins.
			automatic[assignment.Name], stem = assignment.Position.String(), max(stem, assignment.Position.File)
		}
	}
	e.listEnvironment()
	values := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(winners)) {
		declared, isDeclared := root.Variables[name]
		switch winner := winners[name]; {
		case !isDeclared, winner.Automatic:
		case winner.Value.IsWhollyKnown() && !declared.Ephemeral && !e.module.Sensitive(name):
			values[name] = winner.Value
			e.Environment = slices.DeleteFunc(e.Environment, func(need Need) bool { return need.Name == variablePrefix+name })
		default:
			e.needVariable(winner)
		}
	}
	for _, entry := range e.target.Configuration.EphemeralVars {
		if entry.VersionVariable != "" {
			values[entry.VersionVariable] = cty.NumberIntVal(e.counts[inputs.Source(entry.Name)] + 1)
		}
	}
	for _, need := range e.Environment {
		if name, sets := strings.CutPrefix(need.Name, variablePrefix); sets && automatic[name] != "" {
			e.warn("%s sets variable %q, and wins over %s: remove it there", automatic[name], name, need.Name)
		}
	}
	if len(values) > 0 {
		e.files[filepath.Join(e.root, stem+"_silken.auto.tfvars")] = variables.File(values)
	}
	return nil
}

// need replaces any entry of the same name.
func (e *export) need(name, from string) {
	e.Environment = slices.DeleteFunc(e.Environment, func(need Need) bool { return need.Name == name && !strings.HasSuffix(name, "*") })
	e.Environment = append(e.Environment, Need{name, from})
}

func keyOf(kind string, ref v1alpha1.KeyReference) string {
	return fmt.Sprintf("key %s of %s %s", ref.Key, kind, ref.Name)
}

func (e *export) needVariable(winner variables.Assignment) {
	name, vars := variablePrefix+winner.Name, e.target.Configuration.Vars
	at := slices.IndexFunc(vars, func(entry v1alpha1.Var) bool { return entry.Name == winner.Name })
	switch {
	case winner.Position.File != "":
		e.need(name, winner.Position.String())
	case at < 0: // It is in env, which is listed.
	case winner.Secret:
		e.need(name, keyOf("Secret", *vars[at].ValueFrom.SecretKeyRef))
	default:
		e.need(name, "the Workspace's vars")
	}
}

// listEnvironment leaves out even the literal values, since people do put credentials there.
func (e *export) listEnvironment() {
	config := e.target.Configuration
	for _, entry := range config.EnvFrom {
		if entry.SecretRef != nil {
			e.need(entry.Prefix+"*", "each key of Secret "+entry.SecretRef.Name)
		} else {
			e.need(entry.Prefix+"*", "each key of ConfigMap "+entry.ConfigMapRef.Name)
		}
	}
	for _, entry := range config.Env {
		switch from := cmp.Or(entry.ValueFrom, &v1alpha1.EnvVarSource{}); {
		case from.SecretKeyRef != nil:
			e.need(entry.Name, keyOf("Secret", from.SecretKeyRef.KeyReference))
		case from.ConfigMapKeyRef != nil:
			e.need(entry.Name, keyOf("ConfigMap", from.ConfigMapKeyRef.KeyReference))
		default:
			e.need(entry.Name, "the Workspace's env")
		}
	}
	for _, entry := range config.EphemeralVars {
		switch name := variablePrefix + entry.Name; {
		case entry.SecretKeyRef != nil:
			e.need(name, keyOf("Secret", *entry.SecretKeyRef))
		case entry.SecretRef != nil:
			e.need(name, "all of Secret "+entry.SecretRef.Name+", as an HCL map")
		default:
			e.need(name, "a ServiceAccount token for audience "+entry.ServiceAccountToken.Audience)
		}
	}
}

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
