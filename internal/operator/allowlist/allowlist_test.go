package allowlist

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestAWorkspaceGetsOnlyWhatIsAllowed(t *testing.T) {
	narrow := Pods{ServiceAccounts: Names{"tofu", "sh*", "shop/deploy-*", "bank/admin"}, Images: Names{"example.com/runners/*"}, VolumeTypes: Names{"emptyDir", "image"}}
	none := Pods{Names{}, Names{}, Names{}}
	for _, c := range []struct {
		pods          Pods
		spec, refusal string
	}{
		{Pods{}, `{serviceAccountName: admin, runner: {image: any, volumes: [{name: a, csi: {}}]}}`, ""},
		{Pods{Names{"*"}, Names{"*"}, Names{"*"}}, `{serviceAccountName: admin, runner: {image: a/b/c, volumes: [{name: a, csi: {}}]}}`, ""},
		{none, `{runner: {keepWarm: 1m}}`, ""},
		{none, `{serviceAccountName: tofu}`, `serviceAccountName is "tofu"`},
		{narrow, `{serviceAccountName: tofu}`, ""},
		{narrow, `{serviceAccountName: deploy-db}`, ""},
		{narrow, `{serviceAccountName: tofu-admin}`, "allowed.serviceAccounts"},
		{narrow, `{serviceAccountName: admin}`, "allowed.serviceAccounts"},
		{narrow, `{runner: {image: "example.com/runners/aws/v2:1"}}`, ""},
		{narrow, `{runner: {image: example.com/runners.evil/a}}`, "runner.image"},
		{narrow, `{runner: {volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: b}}]}}`, `volume b is "secret"`},
		{narrow, `{runner: {volumes: [{name: a, image: {reference: example.com/runners/providers}}]}}`, ""},
		{narrow, `{runner: {volumes: [{name: a, image: {reference: other.example/tools}}]}}`, "allowed.images"},
	} {
		config := &v1alpha1.Configuration{}
		if err := yaml.UnmarshalStrict([]byte(c.spec), config); err != nil {
			t.Fatal(err)
		}
		if err := c.pods.Check("shop", config); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v, want %q", c.spec, err, c.refusal)
		}
	}
}
