package backend

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

const (
	overrideSuffix = "_silken_backend_override.tf"
	overrideHeader = "# Written by Silken from spec.state.\n"
)

// writeOverride adds an override file, which replaces the backend or cloud block of every file before it.
func (b *Backend) writeOverride(moduleDir string) error {
	file := hclwrite.NewFile()
	body := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("backend", []string{"s3"}).Body()
	setAll(body, b.backendSettings())
	if !b.settings.Terraform {
		body.SetAttributeRaw("state_tags", b.tags(b.settings.State.S3.StateTags).tokens())
		body.SetAttributeRaw("lock_tags", b.tags(b.settings.State.S3.LockTags).tokens())
	}

	entries, err := os.ReadDir(moduleDir)
	if err != nil {
		return err
	}
	// The engine reads override files in the order of their names. A name that extends the last
	// one comes after it, and so cannot be that of a file, a link or a .tofu twin in the module.
	stem := "zz"
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), overrideSuffix) && isOurs(filepath.Join(moduleDir, entry.Name()), entry) {
			if err := os.Remove(filepath.Join(moduleDir, entry.Name())); err != nil {
				return err
			}
		} else {
			stem = max(stem, entry.Name())
		}
	}
	return os.WriteFile(filepath.Join(moduleDir, stem+overrideSuffix), append([]byte(overrideHeader), file.Bytes()...), 0o600)
}

// isOurs recognizes the file of an earlier Prepare in the same directory.
func isOurs(path string, entry os.DirEntry) bool {
	if !entry.Type().IsRegular() {
		return false
	}
	text, err := os.ReadFile(path)
	return err == nil && strings.HasPrefix(string(text), overrideHeader)
}

func (b *Backend) backendSettings() map[string]cty.Value {
	state := b.settings.State.S3
	settings := b.access(b.aws.Region)
	maps.Copy(settings, map[string]cty.Value{
		"bucket":         cty.StringVal(state.Bucket),
		"key":            cty.StringVal(state.Key),
		"use_lockfile":   cty.True,
		"use_path_style": cty.BoolVal(aws.ToBool(state.UsePathStyle)),
		// Compatible stores, and regions newer than the engine, have names that it does not know.
		"skip_region_validation": cty.True,
	})
	// Written out even if it came from the environment, so that the engine and Silken use one store.
	if endpoint := b.s3.Options().BaseEndpoint; endpoint != nil {
		settings["endpoints"] = cty.ObjectVal(map[string]cty.Value{"s3": cty.StringVal(*endpoint)})
	}
	if state.KMSKeyID != "" {
		settings["encrypt"], settings["kms_key_id"] = cty.True, cty.StringVal(state.KMSKeyID)
	}
	return settings
}

func setAll(body *hclwrite.Body, settings map[string]cty.Value) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		body.SetAttributeValue(name, settings[name])
	}
}
