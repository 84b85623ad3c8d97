package location_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/location"
)

type s3 = v1alpha1.S3State

var defaults = s3{Bucket: "shared", Region: "eu-1", Endpoint: "http://store", UsePathStyle: new(true)}

func TestDefaultsFillInOnlyForTheDefaultBucket(t *testing.T) {
	filled := s3{Bucket: "shared", Key: "team/db.tfstate", Region: "eu-1", Endpoint: "http://store", UsePathStyle: new(true)}
	given := s3{Bucket: "shared", Key: "team/a/b", Region: "us-1", Endpoint: "http://other", UsePathStyle: new(false)}
	tagged := s3{Bucket: "own", Key: "other/x", StateTags: v1alpha1.ObjectTags{"object:type": "Größe 1 +-=._/@", "empty": ""}}
	for name, test := range map[string]struct {
		spec *v1alpha1.State
		want s3
	}{
		"no state":                {nil, filled},
		"no s3":                   {&v1alpha1.State{}, filled},
		"the default by name":     {&v1alpha1.State{S3: &s3{Bucket: "shared"}}, filled},
		"every field given":       {&v1alpha1.State{S3: &given}, given},
		"another bucket":          {&v1alpha1.State{S3: &s3{Bucket: "own"}}, s3{Bucket: "own", Key: "team/db.tfstate"}},
		"any key in such, tagged": {&v1alpha1.State{S3: &tagged}, tagged},
	} {
		before := test.spec.DeepCopy()
		got, err := location.Resolve(test.spec, defaults, "team", "db")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(test.want, *got.S3) + cmp.Diff(before, test.spec); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if got.S3.UsePathStyle == defaults.UsePathStyle {
			t.Errorf("%s: the result shares memory with the defaults", name)
		}
	}
}

func TestAModulesOwnBackendGetsNoDefaultsAndNoEncryption(t *testing.T) {
	spec := &v1alpha1.State{FromModule: &v1alpha1.ModuleState{}}
	for _, defaults := range []s3{{}, defaults} {
		if got, err := location.Resolve(spec, defaults, "team", "db"); err != nil || !cmp.Equal(got, spec) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	spec.Encryption = &v1alpha1.Encryption{}
	if _, err := location.Resolve(spec, defaults, "team", "db"); err == nil || !strings.Contains(err.Error(), "state.encryption needs state.s3") {
		t.Errorf("encryption gave %v", err)
	}
}

func TestTheOriginOfAMoveIsHeldToTheRulesOfAnyKey(t *testing.T) {
	type origin = v1alpha1.StateOrigin
	for _, test := range []struct {
		bucket string
		from   origin
		want   string
	}{
		{"", origin{Key: "team/old"}, "from shared"},
		{"own", origin{Key: "other/old"}, "from own"},
		{"", origin{Bucket: "own", Key: "team/db.tfstate"}, "from own"},
		{"", origin{Key: "other/old"}, `state.movedFrom.key "other/old" is in the shared bucket`},
		{"own", origin{Bucket: "shared", Key: "other/old"}, `begin with "team/"`},
		{"", origin{Key: "team/../other/old"}, ".. segment"},
		{"", origin{Key: "team/old.tflock"}, "must not end in"},
		{"", origin{Key: "team/old.silken.tar.gz"}, "must not end in .silken.tar.gz"},
		{"", origin{Key: "team/db.tfstate"}, "name where it was"},
	} {
		var got string
		if state, err := location.Resolve(&v1alpha1.State{S3: &s3{Bucket: test.bucket}, MovedFrom: &test.from}, defaults, "team", "db"); err != nil {
			got = err.Error()
		} else {
			got = "from " + state.MovedFrom.Bucket
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v gave %q, want %q", test.from, got, test.want)
		}
	}
}

func TestALocationThatCannotBeUsedIsRefusedWithItsCause(t *testing.T) {
	for _, test := range []struct {
		spec, defaults s3
		want           string
	}{
		{s3{}, s3{}, "set state.s3.bucket"},
		{s3{Key: "other/db.tfstate"}, defaults, `begin with "team/"`},
		{s3{Key: "team-b/db.tfstate"}, defaults, `begin with "team/"`},
		{s3{Bucket: "shared", Endpoint: "http://alias", Key: "other/db"}, defaults, `begin with "team/"`},
		{s3{Key: "team/../other/db"}, defaults, ".. segment"},
		{s3{Key: "team/e\u0301"}, defaults, "NFC"},
		{s3{StateTags: v1alpha1.ObjectTags{"a": "${x}"}}, defaults, `tag "a" in state.s3.stateTags contains "$"`},
		{s3{LockTags: v1alpha1.ObjectTags{"a\n": "b"}}, defaults, `state.s3.lockTags contains "\n"`},
	} {
		_, err := location.Resolve(&v1alpha1.State{S3: &test.spec}, test.defaults, "team", "db")
		if err == nil {
			t.Fatalf("%+v was accepted", test.spec)
		}
		if got, _ := failure.As(err); got.Reason != v1alpha1.ReasonStateInvalid || !got.Permanent || !strings.Contains(got.Message, test.want) {
			t.Errorf("got %+v, want %q", *got, test.want)
		}
	}
}
