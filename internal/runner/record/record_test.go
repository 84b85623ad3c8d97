package record_test

import (
	"os"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/record"
)

var owner = record.Owner{Namespace: "shop", Name: "db"}

func reasonOf(err error) v1alpha1.Reason {
	if err == nil {
		return ""
	}
	found, _ := failure.As(err)
	return found.Reason
}

// The fixture is what users have stored. It is never edited: a new format gets a file of its own.
func TestARecordOfFormatOneOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	r, err := record.Decode(stored, owner, "here")
	if err != nil {
		t.Fatal(err)
	}
	if source := r.Sources["var.password"]; source.Version() != 3 || source.Delivered != 2 || !source.Pending {
		t.Errorf("got %+v", source)
	}
	if again, err := r.Encode(); err != nil || string(again) != strings.TrimSpace(string(stored)) {
		t.Errorf("something was lost (%v):\n%s", err, again)
	}
}

func TestARecordThatIsNotOursToUseIsRefused(t *testing.T) {
	for data, want := range map[string]v1alpha1.Reason{
		``:         "",
		`not json`: v1alpha1.ReasonRecordInvalid,
		`{}`:       v1alpha1.ReasonRecordInvalid,
		`{"format":2,"owner":{"namespace":"shop","name":"db"}}`:  v1alpha1.ReasonRecordInvalid,
		`{"format":1,"owner":{"namespace":"other","name":"db"}}`: v1alpha1.ReasonStateNotOwned,
	} {
		r, err := record.Decode([]byte(data), owner, "here")
		if err == nil {
			err = r.Claim(record.Claimant{Owner: owner})
		}
		if reasonOf(err) != want {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}

func TestOnlyADescendantOfTheLastStateIsFollowed(t *testing.T) {
	for _, c := range []struct {
		lineage string
		serial  uint64
		want    v1alpha1.Reason
	}{{"a", 5, ""}, {"a", 9, ""}, {"a", 4, v1alpha1.ReasonStateLost}, {"b", 9, v1alpha1.ReasonStateLost}, {"", 0, v1alpha1.ReasonStateLost}} {
		r := record.Record{Lineage: "a", Serial: 5}
		if err := r.Follow(c.lineage, c.serial, "here"); reasonOf(err) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
