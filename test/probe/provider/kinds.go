package main

import (
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// kind is what sets one managed resource type apart from the others.
type kind struct {
	typeName   string
	attributes attributes
	blocks     blocks
	// companions maps each write-only attribute to the sibling whose change sends it.
	companions map[string]string
	// sloppy saves the plan as state even when the update failed.
	sloppy bool
	// sends decides, in place of a change of companion, whether an update sends the write-only value at a path.
	sends func(prior, planned map[string]string, at string) bool
}

type (
	attributes = map[string]schema.Attribute
	blocks     = map[string]schema.Block
)

var (
	writeOnly = schema.StringAttribute{Optional: true, Sensitive: true, WriteOnly: true}
	number    = schema.Int64Attribute{Optional: true}
	text      = schema.StringAttribute{Optional: true}
	keepText  = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}

	commonAttributes = attributes{
		"name":  schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
		"label": text,
		"id":    schema.StringAttribute{Computed: true, PlanModifiers: keepText},
	}
	secretAttributes = attributes{
		"value_wo":         writeOnly,
		"value_wo_version": number,
		"value":            schema.StringAttribute{Optional: true, Sensitive: true},
		"serial":           schema.Int64Attribute{Computed: true, PlanModifiers: []planmodifier.Int64{int64planmodifier.UseStateForUnknown()}},
	}
	valueCompanion    = map[string]string{"value_wo": "value_wo_version"}
	passwordCompanion = map[string]string{"password_wo": "password_wo_version"}
)

var kinds = []kind{
	{typeName: "probe_secret", attributes: secretAttributes, companions: valueCompanion},
	{typeName: "probe_sloppy", attributes: secretAttributes, companions: valueCompanion, sloppy: true},
	{
		typeName: "probe_replaced",
		attributes: attributes{
			"value_wo":         writeOnly,
			"value_wo_version": schema.Int64Attribute{Optional: true, PlanModifiers: []planmodifier.Int64{int64planmodifier.RequiresReplace()}},
		},
		companions: valueCompanion,
	},
	{
		typeName:   "probe_role",
		attributes: attributes{"password_wo": writeOnly, "password_wo_version": text},
		companions: passwordCompanion,
	},
	{
		typeName: "probe_map",
		attributes: attributes{
			"data_wo":          schema.MapAttribute{ElementType: types.StringType, Optional: true, Sensitive: true, WriteOnly: true},
			"data_wo_revision": number,
		},
		companions: map[string]string{"data_wo": "data_wo_revision"},
	},
	{
		typeName: "probe_nested",
		blocks: blocks{"login": schema.ListNestedBlock{NestedObject: schema.NestedBlockObject{
			Attributes: attributes{"user": text, "password_wo": writeOnly, "password_wo_version": number},
		}}},
		companions: passwordCompanion,
	},
	{
		typeName: "probe_shared",
		blocks: blocks{"config": schema.SingleNestedBlock{Blocks: blocks{"credentials": schema.SingleNestedBlock{
			Attributes: attributes{"client_id_wo": writeOnly, "client_secret_wo": writeOnly, "client_credentials_wo_version": number},
		}}}},
		companions: map[string]string{
			"client_id_wo":     "client_credentials_wo_version",
			"client_secret_wo": "client_credentials_wo_version",
		},
	},
	{typeName: "probe_bare", attributes: attributes{"key_wo": writeOnly}, companions: map[string]string{"key_wo": ""}},
	{
		typeName:   "probe_odd",
		attributes: attributes{"material": writeOnly, "epoch": number},
		companions: map[string]string{"material": "epoch"},
	},
	{
		typeName: "probe_paths",
		attributes: attributes{
			"body":         schema.MapAttribute{ElementType: types.StringType, Optional: true, Sensitive: true, WriteOnly: true},
			"body_version": schema.MapAttribute{ElementType: types.StringType, Optional: true},
		},
		companions: map[string]string{"body": ""},
		sends: func(prior, planned map[string]string, at string) bool {
			version := strings.Replace(at, "body", "body_version", 1)
			return prior[version] != planned[version]
		},
	},
	{
		typeName:   "probe_rising",
		attributes: attributes{"value_wo": writeOnly, "value_wo_version": number},
		companions: valueCompanion,
		sends: func(prior, planned map[string]string, _ string) bool {
			was, _ := strconv.Atoi(prior["value_wo_version"]) // Null counts as 0.
			now, _ := strconv.Atoi(planned["value_wo_version"])
			return now > was
		},
	},
	{
		typeName:   "probe_digest",
		attributes: attributes{"key": writeOnly, "key_hash": schema.StringAttribute{Computed: true}},
		companions: map[string]string{"key": "key_hash"},
	},
	{
		typeName:   "probe_window",
		attributes: attributes{"value_wo": writeOnly, "value_wo_version": number, "apply_immediately": schema.BoolAttribute{Optional: true}},
		companions: valueCompanion,
		sends: func(prior, planned map[string]string, _ string) bool {
			return prior["value_wo_version"] != planned["value_wo_version"] && planned["apply_immediately"] == "true"
		},
	},
	{
		typeName:   "probe_password",
		attributes: attributes{"result": schema.StringAttribute{Computed: true, Sensitive: true, PlanModifiers: keepText}},
	},
}
