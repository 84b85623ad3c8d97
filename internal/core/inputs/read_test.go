package inputs_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
)

const passwordVar = `ephemeralVars: [{name: p, secretKeyRef: {name: db, key: password}}]`

func TestVariablesSeeAStagedValueAndCredentialsThePublishedOne(t *testing.T) {
	for _, c := range []struct{ spec, whileStaged string }{
		{passwordVar, "ephemeral.p=next"},
		{`ephemeralVars: [{name: p, secretKeyRef: {name: db, key: user}}]`, "ephemeral.p=app"},
		{`ephemeralVars: [{name: p, secretRef: {name: db}}]`, "ephemeral.p.password=next ephemeral.p.user=app"},
		{`vars: [{name: p, valueFrom: {secretKeyRef: {name: db, key: password}}}]`, "var.p=next"},
		{`vars: [{name: p, valueFrom: {configMapKeyRef: {name: db, key: password}}}]`, "var.p=namesake"},
		{`env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}]`, "env.P=live"},
		{`envFrom: [{secretRef: {name: db}}]`, "env.password=live env.user=app"},
		{`source: {git: {url: u, secretRef: {name: db}}}`, "source.password=live source.user=app"},
		{`source: {oci: {url: u, secretRef: {name: db}}}`, "source.password=live source.user=app"},
		{`state: {s3: {secretRef: {name: db}}}`, "state.password=live state.user=app"},
		{`state: {encryption: {secretKeyRef: {name: db, key: password}, previous: {secretKeyRef: {name: db, key: user}}}}`, "earlierKey=app stateKey=live"},
		{"{ephemeralVars: [{name: p, secretRef: {name: db}}], envFrom: [{secretRef: {name: db}}]}", "env.password=live env.user=app ephemeral.p.password=next ephemeral.p.user=app"},
	} {
		from := objects{
			"Secret/db": {"password": "live", "user": "app"}, "ConfigMap/db": {"password": "namesake"},
			"Secret/staging": {"password": "next", "user": "not staged"},
		}
		target := configured(t, c.spec, stagedIn("staging", "password"))
		if got := shown(read(t, from, target)); got != c.whileStaged {
			t.Errorf("%s gives %s, want %s", c.spec, got, c.whileStaged)
		}
		delete(from, "Secret/staging")
		if got, want := shown(read(t, from, target)), strings.ReplaceAll(c.whileStaged, "next", "live"); got != want {
			t.Errorf("with nothing staged, %s gives %s, want %s", c.spec, got, want)
		}
	}
}

func TestTheStagedKeysOfASecretThatIsYetToExistAreReadTogether(t *testing.T) {
	from := objects{"Secret/one": {"password": "p"}, "Secret/two": {"token": "t"}}
	target := configured(t, `ephemeralVars: [{name: all, secretRef: {name: db}}]`, stagedIn("one", "password"), stagedIn("two", "token"))
	if got := shown(read(t, from, target)); got != "ephemeral.all.password=p ephemeral.all.token=t" {
		t.Errorf("got %s", got)
	}
}

func TestARotationThatEndsBetweenTwoReadsNeverYieldsTheOldValue(t *testing.T) {
	// Reads that are made side by side come in the order of their names, or the reverse.
	for _, staging := range []string{"ahead", "staging"} {
		from := &cluster{objects: objects{"Secret/db": {"password": "old"}, "Secret/" + staging: {"password": "new"}}}
		from.afterRead = func() { from.objects = objects{"Secret/db": {"password": "new"}} }
		snapshot, err := inputs.Read(t.Context(), from, namespace, configured(t, passwordVar, stagedIn(staging, "password")))
		must(t, err)
		if got := shown(snapshot); got != "ephemeral.p=new" {
			t.Errorf("got %s after reading %v", got, from.asked)
		}
	}
}

func TestTheEnvironmentIsPutTogetherAsAContainersIs(t *testing.T) {
	from := objects{"Secret/s": {"A": "secret", "B": "secret"}, "ConfigMap/c": {"B": "setting", "C.bin": "binary"}}
	for spec, want := range map[string]string{
		`envFrom: [{secretRef: {name: s}}, {configMapRef: {name: c}}]`:                                                           "env.A=secret env.B=setting env.C.bin=binary",
		`envFrom: [{prefix: X_, secretRef: {name: s}}]`:                                                                          "env.X_A=secret env.X_B=secret",
		`{env: [{name: A, value: own}], envFrom: [{secretRef: {name: s}}]}`:                                                      "env.A=own env.B=secret",
		`env: [{name: X, valueFrom: {configMapKeyRef: {name: c, key: B}}}]`:                                                      "env.X=setting",
		`env: [{name: X, valueFrom: {secretKeyRef: {name: s, key: A, optional: true}}}]`:                                         "env.X=secret",
		`env: [{name: X, valueFrom: {secretKeyRef: {name: s, key: none, optional: true}}}]`:                                      "",
		`env: [{name: X, valueFrom: {configMapKeyRef: {name: none, key: B, optional: true}}}]`:                                   "",
		`envFrom: [{secretRef: {name: none, optional: true}}, {configMapRef: {name: c}}]`:                                        "env.B=setting env.C.bin=binary",
		`{envFrom: [{secretRef: {name: s}}], env: [{name: A, valueFrom: {secretKeyRef: {name: none, key: A, optional: true}}}]}`: "env.A=secret env.B=secret",
	} {
		if got := shown(read(t, from, configured(t, spec))); got != want {
			t.Errorf("%s gives %q, want %q", spec, got, want)
		}
	}
}

func TestAMissingInputIsNamedWithTheFieldThatWantsIt(t *testing.T) {
	from := objects{"Secret/some": {"b": "hidden", "a": "hidden"}, "Secret/empty": {}}
	for _, c := range []struct {
		spec   string
		reason v1alpha1.Reason
		says   string
	}{
		{passwordVar, v1alpha1.ReasonSecretNotFound, `Secret "db" does not exist: create it, or change ephemeralVars entry "p"`},
		{`ephemeralVars: [{name: p, secretRef: {name: db}}]`, v1alpha1.ReasonSecretNotFound, `ephemeralVars entry "p"`},
		{`ephemeralVars: [{name: p, secretKeyRef: {name: some, key: c}}]`, v1alpha1.ReasonKeyNotFound, `Secret "some" has no key "c" (it has a, b)`},
		{`vars: [{name: v, valueFrom: {secretKeyRef: {name: empty, key: c}}}]`, v1alpha1.ReasonKeyNotFound, `(it is empty): add the key, or change vars entry "v"`},
		{`vars: [{name: v, valueFrom: {configMapKeyRef: {name: some, key: a}}}]`, v1alpha1.ReasonConfigMapNotFound, `ConfigMap "some"`},
		{`env: [{name: E, valueFrom: {secretKeyRef: {name: some, key: c}}}]`, v1alpha1.ReasonKeyNotFound, `env entry "E"`},
		{`envFrom: [{configMapRef: {name: db}}]`, v1alpha1.ReasonConfigMapNotFound, "envFrom"},
		{`source: {git: {url: u, secretRef: {name: db}}}`, v1alpha1.ReasonSecretNotFound, "the source's secretRef"},
		{`state: {s3: {secretRef: {name: db}}}`, v1alpha1.ReasonSecretNotFound, "state.s3.secretRef"},
		{`state: {encryption: {secretKeyRef: {name: db, key: k}}}`, v1alpha1.ReasonSecretNotFound, "state.encryption"},
		{`state: {encryption: {previous: {secretKeyRef: {name: some, key: k}}}}`, v1alpha1.ReasonKeyNotFound, "state.encryption.previous"},
	} {
		t.Run(c.spec, func(t *testing.T) {
			_, err := inputs.Read(t.Context(), &cluster{objects: from}, namespace, configured(t, c.spec))
			refusal{reason: c.reason, says: c.says}.check(t, err)
		})
	}
}

func TestOnlyAVariableWaitsForAKeyThatIsToBeGenerated(t *testing.T) {
	const credential = `env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}]`
	for name, c := range map[string]struct {
		spec string
		from objects
		want v1alpha1.Reason
	}{
		"no Secret":    {passwordVar, nil, v1alpha1.ReasonProgressing},
		"no key":       {passwordVar, objects{"Secret/db": {"user": "app"}}, v1alpha1.ReasonProgressing},
		"another key":  {`ephemeralVars: [{name: p, secretKeyRef: {name: db, key: user}}]`, nil, v1alpha1.ReasonSecretNotFound},
		"a credential": {credential, objects{"Secret/staging": {"password": "next"}}, v1alpha1.ReasonSecretNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := inputs.Read(t.Context(), &cluster{objects: c.from}, namespace, configured(t, c.spec, stagedIn("staging", "password")))
			refusal{reason: c.want, says: `Secret "db"`}.check(t, err)
		})
	}
}

func TestAnOutageIsNeverTakenForAnAbsence(t *testing.T) {
	for _, c := range []struct{ spec, broken string }{
		{passwordVar, "Secret/db"},
		{passwordVar, "Secret/staging"},
		{`envFrom: [{secretRef: {name: db, optional: true}}]`, "Secret/db"},
		{`env: [{name: E, valueFrom: {configMapKeyRef: {name: db, key: k, optional: true}}}]`, "ConfigMap/db"},
	} {
		from := &cluster{objects: objects{"Secret/db": {"password": "old"}}, broken: c.broken}
		if _, err := inputs.Read(t.Context(), from, namespace, configured(t, c.spec, stagedIn("staging", "password"))); !errors.Is(err, errDown) {
			t.Errorf("without %s, %s gives %v", c.broken, c.spec, err)
		}
	}
}

func TestAPanicInAReadIsAnErrorAndNoAbsence(t *testing.T) {
	from := &cluster{afterRead: func() { panic("a fault in a decoder") }}
	_, err := inputs.Read(t.Context(), from, namespace, configured(t, `envFrom: [{secretRef: {name: db, optional: true}}]`))
	if err == nil || !strings.Contains(err.Error(), "a fault in Silken itself") {
		t.Errorf("got %v", err)
	}
}

func TestAVariableWithBothAValueAndAValueFromIsRefused(t *testing.T) {
	target := configured(t, `vars: [{name: v, value: 1, valueFrom: {secretKeyRef: {name: db, key: k}}}]`)
	_, err := inputs.Read(t.Context(), &cluster{objects: objects{"Secret/db": {"k": "2"}}}, namespace, target)
	refusal{v1alpha1.ReasonValueInvalid, `vars entry "v" has both`, true}.check(t, err)
}

func TestTheRedactorIsGivenAllThatCameFromSecretsAndNothingElse(t *testing.T) {
	var got []string
	for _, value := range read(t, everyObject(), configured(t, everyInput)).Secrets() {
		if !value.Empty() {
			got = append(got, value.Reveal())
		}
	}
	slices.Sort(got)
	if want := []string{"earlier", "env", "envfrom", "ephemeral", "git", "key", "s3", "var", "whole"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFingerprintKeyMustBeTheWorkspacesOwnAndLongEnough(t *testing.T) {
	readKey := func(owner, value string) (string, error) {
		from := &cluster{objects: objects{"Secret/" + names.FingerprintKey("app"): {"key": value}}, labels: names.WorkspaceLabels(owner)}
		found, err := inputs.ReadKey(t.Context(), from, namespace, "app")
		return found.Reveal(), err
	}
	long := strings.Repeat("k", 32)
	if got, err := readKey("app", long); got != long || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for owner, value := range map[string]string{"app": long[1:], "another": long} {
		_, err := readKey(owner, value)
		refusal{reason: v1alpha1.ReasonNameTaken, says: "silken-fingerprint-app"}.check(t, err)
	}
	if _, err := inputs.ReadKey(t.Context(), &cluster{}, namespace, "app"); !apierrors.IsNotFound(err) {
		t.Errorf("with no key, got %v", err)
	}
}
