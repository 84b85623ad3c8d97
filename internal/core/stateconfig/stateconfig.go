// Package stateconfig turns spec.state into the engine's settings, so that a Run and an export reach state alike.
package stateconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/variables"
)

// The tags that name the Workspace whose object it is. Bucket policies may ask for them, and other Workspaces keep off.
const (
	NamespaceTag = "silken.dev/namespace"
	WorkspaceTag = "silken.dev/workspace"
)

// S3 is a state in S3, and whose it is.
type S3 struct {
	v1alpha1.S3State
	Namespace, Workspace string
	// Session, if set, names the session of an assumed role.
	Session string
	// Profile, if set, has the credentials, in CredentialsFile. Otherwise they are the environment's.
	Profile, CredentialsFile string
}

// Backend is the arguments of the backend block, but for its tags.
func (s S3) Backend() map[string]cty.Value {
	settings := s.access(s.Region)
	maps.Copy(settings, map[string]cty.Value{
		"bucket": cty.StringVal(s.Bucket), "key": cty.StringVal(s.Key), "use_lockfile": cty.True,
		// Compatible stores, and regions newer than the engine, have names that it does not know.
		"skip_region_validation": cty.True,
	})
	for name, on := range map[string]*bool{"use_path_style": s.UsePathStyle, "encrypt": s.Encrypt, "skip_s3_checksum": s.SkipS3Checksum} {
		if on != nil {
			settings[name] = cty.BoolVal(*on)
		}
	}
	if s.Endpoint != "" {
		settings["endpoints"] = cty.ObjectVal(map[string]cty.Value{"s3": cty.StringVal(s.Endpoint)})
	}
	if s.KMSKeyID != "" {
		settings["encrypt"], settings["kms_key_id"] = cty.True, cty.StringVal(s.KMSKeyID)
	}
	return settings
}

// Override is a file that replaces the backend or cloud block of every file before it. Terraform has no tags on state.
// A plan's ID covers this file, so a change to its layout voids the approvals that wait during an upgrade.
func (s S3) Override(terraform bool) []byte {
	file, settings := hclwrite.NewFile(), s.Backend()
	body := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("backend", []string{"s3"}).Body()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		body.SetAttributeValue(name, settings[name])
	}
	if !terraform && s.Tagged() {
		body.SetAttributeRaw("state_tags", quoted(s.Tags(s.StateTags)))
		body.SetAttributeRaw("lock_tags", quoted(s.Tags(s.LockTags)))
	}
	return file.Bytes()
}

// quoted quotes every key, since a bare one such as "for" would be read as syntax.
func quoted(fields map[string]string) hclwrite.Tokens {
	var pairs []hclwrite.ObjectAttrTokens
	for key, value := range object(fields).Elements() {
		pairs = append(pairs, hclwrite.ObjectAttrTokens{Name: hclwrite.TokensForValue(key), Value: hclwrite.TokensForValue(value)})
	}
	return hclwrite.TokensForObject(pairs)
}

// KMSKey is the arguments of an aws_kms key provider.
func (s S3) KMSKey(key v1alpha1.AWSKMSKey) map[string]cty.Value {
	settings := s.access(cmp.Or(key.Region, s.Region))
	settings["kms_key_id"], settings["key_spec"] = cty.StringVal(key.KeyID), cty.StringVal("AES_256")
	return settings
}

// access is what the backend and the key provider have in common. Compatible stores have no STS to ask.
//
// It must not set skip_metadata_api_check: the engine passes that on to providers through its own environment.
// The metadata service is asked only when nothing else has credentials.
func (s S3) access(region string) map[string]cty.Value {
	settings := map[string]cty.Value{"skip_credentials_validation": cty.True, "skip_requesting_account_id": cty.True}
	if region != "" {
		settings["region"] = cty.StringVal(region)
	}
	if s.CredentialsFile != "" {
		settings["profile"] = cty.StringVal(s.Profile)
		settings["shared_credentials_files"] = cty.ListVal([]cty.Value{cty.StringVal(s.CredentialsFile)})
	}
	if role := s.AssumeRole; role != nil {
		fields := map[string]string{"role_arn": role.RoleARN, "external_id": role.ExternalID, "session_name": s.Session}
		maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
		settings["assume_role"] = object(fields)
	}
	return settings
}

// Tags is all the tags of an object: those given, and the owner's.
func (s S3) Tags(given v1alpha1.ObjectTags) map[string]string {
	all := map[string]string{}
	for key, value := range given {
		all[key] = string(value)
	}
	all[NamespaceTag], all[WorkspaceTag] = s.Namespace, s.Workspace
	return all
}

func object(fields map[string]string) cty.Value {
	values := map[string]cty.Value{}
	for name, value := range fields {
		values[name] = cty.StringVal(value)
	}
	return cty.ObjectVal(values)
}

// FromModule is a -backend-config file that completes a module's own backend block, which an override file would replace.
// It is not JSON, whose strings are templates to OpenTofu and text to Terraform.
func FromModule(spec v1alpha1.ModuleState) ([]byte, error) {
	settings := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(spec.Config)) {
		if !hclsyntax.ValidIdentifier(name) {
			return nil, fmt.Errorf("%q in state.fromModule.config is not the name of a backend's argument", name)
		}
		var value ctyjson.SimpleJSONValue
		// A null is decoded as no bytes.
		if err := value.UnmarshalJSON([]byte(cmp.Or(string(spec.Config[name].Raw), "null"))); err != nil {
			return nil, fmt.Errorf("state.fromModule.config.%s cannot be read: %w", name, err)
		}
		settings[name] = value.Value
	}
	return variables.File(settings), nil
}
