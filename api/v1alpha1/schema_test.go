//go:build integration

package v1alpha1_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// field is a place in a spec. Wrap puts a value there, with nothing around it but the way in.
type field struct {
	path   string
	schema apiextensionsv1.JSONSchemaProps
	wrap   func(value any) any
}

func (f field) walk(visit func(field)) {
	visit(f)
	inner := func(path string, schema apiextensionsv1.JSONSchemaProps, wrap func(any) any) {
		field{f.path + path, schema, func(value any) any { return f.wrap(wrap(value)) }}.walk(visit)
	}
	for name, schema := range f.schema.Properties {
		inner("."+name, schema, func(value any) any { return map[string]any{name: value} })
	}
	if f.schema.Items != nil {
		inner("[0]", *f.schema.Items.Schema, func(value any) any { return []any{value} })
	}
	if f.schema.AdditionalProperties != nil {
		inner(".k", *f.schema.AdditionalProperties.Schema, func(value any) any { return map[string]any{"k": value} })
	}
}

func eachField(t *testing.T, visit func(kind string, f field)) {
	for _, text := range crds(t) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(text, &crd); err != nil {
			t.Fatal(err)
		}
		spec := field{"spec", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], func(value any) any { return value }}
		spec.walk(func(f field) { visit(crd.Spec.Names.Kind, f) })
	}
}

// breach is a value just outside one limit, and how the refusal goes on after the field's path.
type breach struct {
	value   any
	refusal string
}

func breaches(schema apiextensionsv1.JSONSchemaProps) (found []breach) {
	entries := func(count int64) map[string]any {
		made := map[string]any{}
		for i := range count {
			made[fmt.Sprint("k", i)] = "v"
		}
		return made
	}
	if schema.MaxLength != nil {
		found = append(found, breach{strings.Repeat("a", int(*schema.MaxLength)+1), ": Too long"})
	}
	if schema.MinLength != nil {
		found = append(found, breach{strings.Repeat("a", int(*schema.MinLength)-1), " in body should be at least"})
	}
	if schema.Pattern != "" {
		found = append(found, breach{"= =", " in body should match"})
	}
	if schema.Enum != nil {
		found = append(found, breach{"Other", ": Unsupported value"})
	}
	if schema.Minimum != nil {
		found = append(found, breach{*schema.Minimum - 1, " in body should be greater"})
	}
	if schema.Maximum != nil {
		found = append(found, breach{*schema.Maximum + 1, " in body should be less"})
	}
	if schema.MaxItems != nil {
		found = append(found, breach{slices.Repeat([]any{map[string]any{}}, int(*schema.MaxItems)+1), ": Too many"})
	}
	if schema.MinProperties != nil {
		found = append(found, breach{entries(*schema.MinProperties - 1), " in body should have at least"})
	}
	if schema.MaxProperties != nil {
		found = append(found, breach{entries(*schema.MaxProperties + 1), ": Too many"})
	}
	for _, name := range schema.Required {
		found = append(found, breach{map[string]any{}, "." + name + ": Required value"})
	}
	return found
}

func TestEveryLimitOfTheSchemasRefusesAValueJustOutsideIt(t *testing.T) {
	namespace := server.Namespace(t)
	eachField(t, func(kind string, f field) {
		for _, b := range breaches(f.schema) {
			made := object(t, namespace, "{kind: "+kind+"}", "")
			made.Object["spec"] = f.wrap(b.value)
			rule{kind + " " + f.path, f.path + b.refusal}.check(t, server.Client.Create(t.Context(), made, client.DryRunAll))
		}
	})
}

func TestEveryCELRuleOfCreationHasACase(t *testing.T) {
	cases := slices.Concat(configurationRules, workspaceRules, rotationRules, generateRules, slotRules, publishingRules)
	eachField(t, func(kind string, f field) {
		for _, validation := range f.schema.XValidations {
			covers := func(r rule) bool { return r.refusal != accepted && strings.Contains(validation.Message, r.refusal) }
			if !strings.Contains(validation.Rule, "oldSelf") && !slices.ContainsFunc(cases, covers) {
				t.Errorf("%s %s: no case is refused with %q", kind, f.path, validation.Message)
			}
		}
	})
}
