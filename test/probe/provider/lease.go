package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"

	"github.com/silken-operator/silken/test/probe"
)

var ephemeralKinds = map[string]map[string]schema.Attribute{
	"probe_password": {
		"name":   schema.StringAttribute{Optional: true},
		"result": schema.StringAttribute{Computed: true, Sensitive: true},
	},
	"probe_secret": {
		"name":  schema.StringAttribute{Required: true},
		"value": schema.StringAttribute{Computed: true, Sensitive: true},
	},
	"probe_lease": {
		"name":          schema.StringAttribute{Required: true},
		"input":         schema.StringAttribute{Optional: true},
		"renew_seconds": schema.NumberAttribute{Optional: true},
		"token":         schema.StringAttribute{Computed: true, Sensitive: true},
		"echo":          schema.StringAttribute{Computed: true},
	},
}

// lease implements every kind of ephemeral resource.
type lease struct {
	typeName   string
	attributes map[string]schema.Attribute
	client     *client
}

// held is what the engine keeps for the provider between open and close.
type held struct {
	Name, Token string
	RenewEvery  time.Duration
}

const heldKey = "held"

func (l *lease) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = l.typeName
}

func (l *lease) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema.Attributes = l.attributes
}

func (l *lease) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	config := flatten(req.Config.Raw)
	answer, ok := l.client.call(ctx, probe.Request{Op: probe.Open, Name: config["name"], Stored: config}, &resp.Diagnostics)
	if !ok {
		return
	}
	computed := map[string]string{"token": answer.Token, "result": answer.Token, "value": answer.Stored["value_wo"]}
	if input, ok := config["input"]; ok {
		computed["echo"] = input
	}
	resp.Result.Raw = fill(req.Config.Raw, computed, "token", "result", "echo", "value")

	h := held{Name: config["name"], Token: answer.Token}
	if every, err := time.ParseDuration(config["renew_seconds"] + "s"); err == nil {
		h.RenewEvery, resp.RenewAt = every, time.Now().Add(every)
	}
	private, err := json.Marshal(h)
	if err != nil {
		resp.Diagnostics.AddError("Cannot keep the lease", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, heldKey, private)...)
}

func (l *lease) Renew(ctx context.Context, req ephemeral.RenewRequest, resp *ephemeral.RenewResponse) {
	private, diags := req.Private.GetKey(ctx, heldKey)
	resp.Diagnostics.Append(diags...)
	h := l.send(ctx, probe.Renew, private, &resp.Diagnostics)
	resp.RenewAt = time.Now().Add(h.RenewEvery)
}

func (l *lease) Close(ctx context.Context, req ephemeral.CloseRequest, resp *ephemeral.CloseResponse) {
	private, diags := req.Private.GetKey(ctx, heldKey)
	resp.Diagnostics.Append(diags...)
	l.send(ctx, probe.Close, private, &resp.Diagnostics)
}

func (l *lease) send(ctx context.Context, op probe.Op, private []byte, diags *diag.Diagnostics) (h held) {
	if err := json.Unmarshal(private, &h); err != nil {
		diags.AddError("Cannot recall the lease", err.Error())
		return h
	}
	l.client.call(ctx, probe.Request{Op: op, Name: h.Name, Token: h.Token}, diags)
	return h
}
