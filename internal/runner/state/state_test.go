package state_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/internal/runner/state"
)

func TestInstancesAreAddressedAsTheEngineAddressesThem(t *testing.T) {
	s, err := state.Parse([]byte(`{"version":4,"lineage":"l","serial":3,"resources":[
		{"module":"module.m[\"a.b\"]","mode":"managed","type":"t","name":"n","instances":[
			{"index_key":"say \"${x}\""},{"index_key":"old","deposed":"00000001"}]},
		{"module":"module.m[\"c\"]","mode":"managed","type":"t","name":"n","instances":[{"index_key":0},{}]},
		{"module":"module.m[\"c\"]","mode":"data","type":"t","name":"n","instances":[{}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, instance := range s.Instances["module.m.t.n"] {
		got = append(got, instance.Address)
	}
	if want := []string{`module.m["a.b"].t.n["say \"$${x}\""]`, `module.m["c"].t.n[0]`, `module.m["c"].t.n`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABrokenStateIsNotQuotedInTheError(t *testing.T) {
	if _, err := state.Parse([]byte(`{"version":4,"serial":"hunter2"`)); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAPathLeadsThroughEveryKindOfBlock(t *testing.T) {
	attributes := []byte(`{"v":12345678901234567890,"list":[{"v":"a"},{"v":null}],"one":{"v":2},"map":{"y":{"v":4},"x":{"v":3}},"none":null}`)
	for path, want := range map[string][]string{
		"v": {"12345678901234567890"}, "list.v": {"a", ""}, "one.v": {"2"}, "map.v": {"3", "4"}, "none.v": nil, "": nil,
	} {
		if got := state.Values(attributes, path); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
	}
}
