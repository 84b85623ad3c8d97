// Command provider is the OpenTofu provider silken.test/silken/probe, for tests.
// Package probe describes its resources.
package main

import (
	"cmp"
	"context"
	"log"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
)

func main() {
	p := &probeProvider{client: &client{}}
	server := providerserver.NewProtocol6(p)()
	if os.Getenv("PROBE_OLD_FASHIONED") != "" {
		server = &oldFashioned{ProviderServer: server}
	}
	err := tf6server.Serve("silken.test/silken/probe", func() tfprotov6.ProviderServer { return server })
	if err != nil {
		log.Fatal(err)
	}
}

// The engine starts one process for each provider configuration, so all the
// resources of a process can share a client.
type probeProvider struct{ client *client }

func (*probeProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "probe", "1.0.0"
}

func (*probeProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"endpoint": schema.StringAttribute{Optional: true},
		"token":    schema.StringAttribute{Optional: true, Sensitive: true},
	}
}

func (p *probeProvider) Configure(_ context.Context, req provider.ConfigureRequest, _ *provider.ConfigureResponse) {
	config := flatten(req.Config.Raw)
	p.client.endpoint = cmp.Or(config["endpoint"], os.Getenv("PROBE_ENDPOINT"))
	p.client.token = config["token"]
}

func (*probeProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return process{} }}
}

func (*probeProvider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return upper{} }}
}

func (p *probeProvider) Resources(context.Context) []func() resource.Resource {
	var all []func() resource.Resource
	for _, k := range kinds {
		all = append(all, func() resource.Resource { return &managed{kind: k, client: p.client} })
	}
	return all
}

func (p *probeProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	var all []func() ephemeral.EphemeralResource
	for name, attributes := range ephemeralKinds {
		all = append(all, func() ephemeral.EphemeralResource {
			return &lease{typeName: name, attributes: attributes, client: p.client}
		})
	}
	return all
}
