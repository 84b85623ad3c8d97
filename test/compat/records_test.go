//go:build integration

package compat

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/runner/record"
	recordstore "github.com/silken-operator/silken/internal/runner/record/store"
)

// inAWS is the content of records-in-aws.yaml.
type inAWS struct {
	Objects []struct {
		Bucket, Key, ContentType, Body string
		Metadata                       map[string]string
	}
	Parameters []struct {
		Name, Value string
		Type        ssmtypes.ParameterType
	}
}

// storeInAWS puts a release's records into the bed's S3 and Parameter Store until the test ends.
// The names of parameters follow their Workspace to its new namespace.
func storeInAWS(t *testing.T, r release, namespace string) recordstore.Clients {
	t.Helper()
	if os.Getenv("SILKEN_BED_IP") == "" {
		t.Fatal("this test needs the bed's stores: run it with hack/with")
	}
	var fixture inAWS
	must(t, yaml.UnmarshalStrict(r.read(t, "records-in-aws.yaml"), &fixture))
	ctx := context.WithoutCancel(t.Context())
	settings, err := config.LoadDefaultConfig(ctx)
	must(t, err)
	objects := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle, o.ResponseChecksumValidation = true, aws.ResponseChecksumValidationWhenRequired
	})
	for _, o := range fixture.Objects {
		_, err := objects.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &o.Bucket, Key: &o.Key, ContentType: &o.ContentType, Metadata: o.Metadata, Body: strings.NewReader(o.Body),
		})
		must(t, err)
		t.Cleanup(func() {
			_, err := objects.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.Bucket, Key: &o.Key})
			must(t, err)
		})
	}
	parameters := ssm.NewFromConfig(settings)
	t.Cleanup(func() { removeParameters(t, parameters, "/silken/"+namespace) })
	for _, p := range fixture.Parameters {
		name := strings.Replace(p.Name, "/shop/", "/"+namespace+"/", 1)
		_, err := parameters.PutParameter(ctx, &ssm.PutParameterInput{Name: &name, Type: p.Type, Value: &p.Value})
		must(t, err)
	}
	return recordstore.Clients{AWS: settings, S3: objects, Kube: server.Client}
}

func removeParameters(t *testing.T, parameters *ssm.Client, directory string) {
	t.Helper()
	for ctx := context.WithoutCancel(t.Context()); ; {
		page, err := parameters.GetParametersByPath(ctx, &ssm.GetParametersByPathInput{Path: &directory, Recursive: new(true)})
		must(t, err)
		if len(page.Parameters) == 0 {
			return
		}
		for _, p := range page.Parameters {
			_, err := parameters.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: p.Name})
			must(t, err)
		}
	}
}

func TestTheRecordInEachStoreOpensWholeAndTakesTheNextWrite(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		all := r.load(t, records)
		namespace := store(t, all)
		clients := storeInAWS(t, r, namespace)
		for name, want := range map[string]struct {
			sinks  int
			holder string
		}{
			"in-s3":        {1, "probe_secret.s3 value_wo"},
			"in-ssm":       {100, "probe_secret.ssm value_wo"}, // Enough to need several parts.
			"in-configmap": {1, "probe_secret.configmap value_wo"},
		} {
			t.Run(name, func(t *testing.T) {
				g, ws := gomega.NewWithT(t), byName[*v1alpha1.Workspace](t, all)[name]
				holder, err := recordstore.Open(ws.Spec.EffectiveRecordStore(), namespace, *ws.Status.State, clients)
				must(t, err)
				data, at, err := holder.Get(t.Context())
				must(t, err)
				g.Expect(data).NotTo(gomega.BeEmpty(), "there is no record in %s", holder)
				opened, err := record.Decode(data, record.Owner{}, holder.String())
				must(t, err)

				key, err := inputs.ReadKey(t.Context(), server.Client, namespace, name)
				must(t, err)
				variables := v1alpha1.Target{Configuration: v1alpha1.Configuration{EphemeralVars: ws.Spec.EphemeralVars}}
				snapshot, err := inputs.Read(t.Context(), server.Client, namespace, variables)
				must(t, err)
				source := opened.Sources["var.password"]
				same(t, "the fingerprint", snapshot.Fingerprints(key)["var.password"], source.Fingerprint)
				same(t, "the lineage", opened.Lineage, ws.Status.Lineage)
				g.Expect(opened.Owner).To(gomega.Equal(record.Owner{Namespace: ws.Namespace, Name: name}))
				g.Expect(source.Version()).To(gomega.BeEquivalentTo(2))
				g.Expect(source.Pending).To(gomega.BeFalse())
				g.Expect(source.Holders).To(gomega.And(gomega.HaveLen(want.sinks), gomega.ContainElement(want.holder)))
				g.Expect(source.Routes).To(gomega.And(gomega.HaveLen(want.sinks), gomega.HaveKey(want.holder)))
				again, err := opened.Encode()
				must(t, err)
				keeps(t, "the record", data, json.RawMessage(again))

				opened.Serial++
				next, err := opened.Encode()
				must(t, err)
				_, err = holder.Put(t.Context(), next, at)
				must(t, err)
				data, _, err = holder.Get(t.Context())
				must(t, err)
				g.Expect(data).To(gomega.MatchJSON(next))
			})
		}
	})
}
