package inputs

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/silken-operator/silken/internal/core/secret"
)

func TestOnlyALoginKeepsItsValueAndAStandInKeepsItsShape(t *testing.T) {
	given := &Snapshot{Ephemeral: map[string]Value{
		"login":  {Text: secret.New("real-login"), Secret: true},
		"text":   {Text: secret.New("real-text"), Secret: true},
		"object": {Text: secret.New(`{"a":["real-part",7654321]}`), Secret: true},
		"whole":  {Map: map[string]secret.Value{"k": secret.New("real-key")}, Secret: true},
	}}
	given.Withhold([]string{"login"})
	for value, kept := range map[string]bool{"real-login\n": true, "real-text": false, "real-part": false, "7654321": false, "real-key": false, "": false} {
		if given.Holds(secret.New(value)) != kept {
			t.Errorf("%q is kept: %t", value, !kept)
		}
	}
	var shape struct{ A []json.RawMessage }
	if err := json.Unmarshal([]byte(given.Ephemeral["object"].Text.Reveal()), &shape); err != nil || len(shape.A) != 2 ||
		!strings.HasPrefix(given.Ephemeral["whole"].Map["k"].Reveal(), "Stand-in") {
		t.Errorf("a stand-in has lost its shape: %v, %v", shape, err)
	}
}
