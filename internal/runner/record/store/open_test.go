package store_test

import (
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

func inS3(prefix v1alpha1.KeyPrefix) v1alpha1.RecordStore {
	return v1alpha1.RecordStore{S3: &v1alpha1.S3RecordStore{KeyPrefix: prefix}}
}

func inSSM(prefix v1alpha1.KeyPrefix) v1alpha1.RecordStore {
	return v1alpha1.RecordStore{SSM: &v1alpha1.SSMRecordStore{KeyPrefix: prefix}}
}

func inKubernetes() v1alpha1.RecordStore {
	return v1alpha1.RecordStore{Kubernetes: &v1alpha1.KubernetesRecordStore{}}
}

func wantReason(t *testing.T, err error, want v1alpha1.Reason) {
	t.Helper()
	if err == nil {
		t.Fatalf("succeeded, want %s", want)
	}
	if got, _ := failure.As(err); got.Reason != want {
		t.Fatalf("got %s (%v), want %s", got.Reason, err, want)
	}
}

func TestARecordIsFoundWhereTheSpecSays(t *testing.T) {
	const name = "silken-record-710800c9e207017de17b"
	for want, spec := range map[string]v1alpha1.RecordStore{
		"s3://b/k.silken.json":                              {},
		"s3://b/a/b/k.silken.json":                          inS3("/a/b/"),
		"s3://b/tofu-receipts-2/k.silken.json":              inS3("tofu-receipts-2"),
		"s3://b/a/tofu-receipts/k.silken.json":              inS3("a/tofu-receipts"),
		"Parameter Store under /silken/team/" + name + "/":  inSSM(""),
		"Parameter Store under /ops/iac/team/" + name + "/": inSSM("/ops/iac/"),
		"ConfigMap team/" + name:                            inKubernetes(),
	} {
		opened, err := store.Open(spec, "team", v1alpha1.StateLocation{Bucket: "b", Key: "k"}, store.Clients{})
		if err != nil || opened.String() != want {
			t.Errorf("got %v, %v; want %s", opened, err, want)
		}
	}
}

func TestTheRecordOfAModulesOwnBackendIsNamedByItsWorkspaceAndCannotBeInS3(t *testing.T) {
	state := v1alpha1.StateLocation{FromModule: "db"}
	for _, spec := range []v1alpha1.RecordStore{inKubernetes(), inSSM("")} {
		if opened, err := store.Open(spec, "team", state, store.Clients{}); err != nil || !strings.Contains(opened.String(), "team/"+names.Record(state)) {
			t.Errorf("got %v, %v", opened, err)
		}
	}
	_, err := store.Open(inS3(""), "team", state, store.Clients{})
	wantReason(t, err, v1alpha1.ReasonRecordInvalid)
}

func TestAReservedPrefixIsRefusedByName(t *testing.T) {
	for prefix, spec := range map[string]v1alpha1.RecordStore{
		"tofu-receipts":        inS3("tofu-receipts"),
		"/tofu-receipts/a":     inS3("/tofu-receipts/a"),
		"a/../tofu-receipts/b": inS3("a/../tofu-receipts/b"),
		"tofu-receipts/":       inSSM("tofu-receipts/"),
		"AWS-things":           inSSM("AWS-things"),
		"ssm":                  inSSM("/ssm"),
	} {
		_, err := store.Open(spec, "team", v1alpha1.StateLocation{Bucket: "b", Key: "k"}, store.Clients{})
		wantReason(t, err, v1alpha1.ReasonRecordInvalid)
		if got, _ := failure.As(err); !got.Permanent || !strings.Contains(got.Message, prefix) {
			t.Errorf("%s gave %+v", prefix, *got)
		}
	}
}
