package inputs_test

import (
	"maps"
	"strconv"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
)

func TestAPinnedTargetOutlivesItsConfigMapsAndHoldsNoSecret(t *testing.T) {
	files := map[string]string{"main.tf": "# text", "data.bin": "text too"}
	from := objects{"ConfigMap/module": files, "ConfigMap/settings": {"size": "large", "zone": "new"}, "Secret/db": {"password": "live"}}
	target := configured(t, `
source: {configMapRef: {name: module}}
vars:
  - {name: size, valueFrom: {configMapKeyRef: {name: settings, key: size}}}
  - {name: zone, valueFrom: {configMapKeyRef: {name: settings, key: zone}}}
  - {name: vpc, valueFrom: {workspaceOutput: {name: network, output: id}}}
  - {name: password, valueFrom: {secretKeyRef: {name: db, key: password}}}
  - {name: literal, value: 1}`)
	target.Values = map[string]string{"zone": "pinned", "vpc": `"v-1"`}

	pinned, err := inputs.Pin(t.Context(), &cluster{objects: from}, namespace, &target)
	must(t, err)
	if source := target.Configuration.Source; source.ConfigMapRef != nil || !maps.Equal(source.Inline, files) {
		t.Errorf("the source is %+v", source)
	}
	if want := map[string]string{"size": "large", "zone": "pinned", "vpc": `"v-1"`}; !maps.Equal(target.Values, want) {
		t.Errorf("the values are %v, want %v", target.Values, want)
	}
	later := read(t, objects{"Secret/db": from["Secret/db"]}, target)
	for _, snapshot := range []*inputs.Snapshot{pinned, later} {
		if got := shown(snapshot); got != `var.password=live var.size=large var.vpc="v-1" var.zone=pinned` {
			t.Errorf("got %s", got)
		}
		if !snapshot.Vars["vpc"].JSON || snapshot.Vars["size"].JSON {
			t.Errorf("want only the output to be JSON: %+v", snapshot.Vars)
		}
	}
}

func TestWhatARunCannotHoldIsNotPinned(t *testing.T) {
	const (
		module   = `source: {configMapRef: {name: c}}`
		variable = `vars: [{name: v, valueFrom: {configMapKeyRef: {name: c, key: k.bin}}}]`
	)
	files := func(count int) objects {
		data := map[string]string{}
		for i := range count {
			data[strconv.Itoa(i)] = ""
		}
		return objects{"ConfigMap/c": data}
	}
	binary := objects{"ConfigMap/c": {"k.bin": "\xff"}}
	for name, c := range map[string]struct {
		spec string
		from objects
		want refusal
	}{
		"no module":      {module, nil, refusal{v1alpha1.ReasonConfigMapNotFound, "source.configMapRef", false}},
		"no file":        {module, files(0), refusal{v1alpha1.ReasonSourceInvalid, "has 0 keys", true}},
		"too many files": {module, files(201), refusal{v1alpha1.ReasonSourceInvalid, "has 201 keys", true}},
		"a binary file":  {module, binary, refusal{v1alpha1.ReasonValueInvalid, `key "k.bin" of ConfigMap "c" is not UTF-8`, true}},
		"a binary value": {variable, binary, refusal{v1alpha1.ReasonValueInvalid, `key "k.bin" of ConfigMap "c" is not UTF-8`, true}},
		"no value":       {variable, files(1), refusal{v1alpha1.ReasonKeyNotFound, `vars entry "v"`, false}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := inputs.Pin(t.Context(), &cluster{objects: c.from}, namespace, new(configured(t, c.spec)))
			c.want.check(t, err)
		})
	}
	_, err := inputs.Pin(t.Context(), &cluster{objects: files(200)}, namespace, new(configured(t, module)))
	must(t, err)
}
