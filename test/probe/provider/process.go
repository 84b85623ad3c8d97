package main

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// process is the data source probe_process.
type process struct{}

func (process) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "probe_process"
}

func (process) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"panic": schema.StringAttribute{Optional: true},
		"pid":   schema.StringAttribute{Computed: true},
		"dir":   schema.StringAttribute{Computed: true},
		"env":   schema.ListAttribute{Computed: true, ElementType: types.StringType},
	}
}

func (process) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if message := flatten(req.Config.Raw)["panic"]; message != "" {
		panic(message)
	}
	dir, _ := os.Getwd()
	resp.Diagnostics.Append(resp.State.Set(ctx, struct {
		Panic *string  `tfsdk:"panic"`
		PID   string   `tfsdk:"pid"`
		Dir   string   `tfsdk:"dir"`
		Env   []string `tfsdk:"env"`
	}{nil, strconv.Itoa(os.Getpid()), dir, os.Environ()})...)
}

// upper is the function of that name.
type upper struct{}

func (upper) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "upper"
}

func (upper) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{Parameters: []function.Parameter{function.StringParameter{Name: "text"}}, Return: function.StringReturn{}}
}

func (upper) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text string
	resp.Error = function.ConcatFuncErrors(req.Arguments.Get(ctx, &text), resp.Result.Set(ctx, strings.ToUpper(text)))
}

// oldFashioned sets itself up when it is asked for its schema, and says that it must be.
type oldFashioned struct {
	tfprotov6.ProviderServer
	asked atomic.Bool
}

func (o *oldFashioned) GetProviderSchema(ctx context.Context, req *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	o.asked.Store(true)
	resp, err := o.ProviderServer.GetProviderSchema(ctx, req)
	resp.ServerCapabilities.GetProviderSchemaOptional = false
	return resp, err
}

func (o *oldFashioned) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	if !o.asked.Load() {
		panic("configured before it was asked for its schema")
	}
	return o.ProviderServer.ConfigureProvider(ctx, req)
}
