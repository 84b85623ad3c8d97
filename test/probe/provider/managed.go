package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/silken-operator/silken/test/probe"
)

// managed implements every kind of managed resource.
type managed struct {
	kind
	client *client
}

func (m *managed) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = m.typeName
}

func (m *managed) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = maps.Clone(commonAttributes)
	maps.Copy(resp.Schema.Attributes, m.attributes)
	resp.Schema.Blocks = m.blocks
}

// ModifyPlan has key_hash follow key.
func (m *managed) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if key, known := flatten(req.Config.Raw)["key"]; known {
		hash := fmt.Sprintf("%x", sha256.Sum256([]byte("probe "+key)))
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("key_hash"), hash)...)
	}
}

func (m *managed) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	planned := flatten(req.Plan.Raw)
	planned["id"] = rand.Text()
	if m.attributes["result"] != nil {
		planned["result"] = rand.Text()
	}
	values := m.writeOnly(flatten(req.Config.Raw), func(_, _ string) bool { return true })
	call := probe.Request{Op: probe.Create, Name: planned["name"], Stored: planned, WriteOnly: values}
	if answer, ok := m.client.call(ctx, call, &resp.Diagnostics); ok {
		resp.State.Raw = fill(req.Plan.Raw, answer.Stored, "id", "result", "serial")
	}
}

func (m *managed) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	answer, ok := m.client.call(ctx, probe.Request{Op: probe.Read, Name: flatten(req.State.Raw)["name"]}, &resp.Diagnostics)
	switch {
	case answer.Missing:
		resp.State.RemoveResource(ctx)
	case ok:
		resp.State.Raw = fill(req.State.Raw, answer.Stored, "label", "value", "result", "serial")
	}
}

func (m *managed) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if answer, ok := m.client.call(ctx, probe.Request{Op: probe.Import, Token: req.ID}, &resp.Diagnostics); ok {
		for _, attribute := range []string{"id", "name"} {
			resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(attribute), answer.Stored[attribute])...)
		}
	}
}

func (m *managed) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	prior, planned := flatten(req.State.Raw), flatten(req.Plan.Raw)
	values := m.writeOnly(flatten(req.Config.Raw), func(at, companion string) bool {
		if m.sends != nil {
			return m.sends(prior, planned, at)
		}
		return prior[companion] != planned[companion]
	})
	call := probe.Request{Op: probe.Update, Name: planned["name"], Stored: planned, WriteOnly: values}
	if _, ok := m.client.call(ctx, call, &resp.Diagnostics); ok || m.sloppy {
		resp.State.Raw = req.Plan.Raw
	}
}

func (m *managed) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m.client.call(ctx, probe.Request{Op: probe.Delete, Name: flatten(req.State.Raw)["name"]}, &resp.Diagnostics)
}

// writeOnly picks the write-only values in config for whose path, and companion's path, send is true.
func (m *managed) writeOnly(config map[string]string, send func(at, companion string) bool) map[string]string {
	values := map[string]string{}
	for at, value := range config {
		steps := strings.Split(at, ".")
		for attribute, companion := range m.companions {
			if i := slices.Index(steps, attribute); i >= 0 && send(at, strings.Join(append(steps[:i:i], companion), ".")) {
				values[at] = value
			}
		}
	}
	return values
}
