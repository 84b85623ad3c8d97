package gate

import (
	"testing"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
)

func TestAPlanWritesASinkThatItCreatesOrGivesAnotherCompanion(t *testing.T) {
	paired, bare := module.Sink{Address: "t.a", Companion: "b.v"}, module.Sink{Address: "t.a", Problem: "no companion"}
	for change, want := range map[string][2]bool{
		`"actions":["create"],"before":null,"after":{"b":[{"v":1}]}`:                                          {true, true},
		`"actions":["create"],"before":null,"after":{"b":[{"v":null}]}`:                                       {false, true},
		`"actions":["delete","create"],"before":{"b":[{"v":1}]},"after":{"b":[{"v":1}]}`:                      {true, true},
		`"actions":["update"],"before":{"b":[{"v":1}]},"after":{"b":[{"v":2}]}`:                               {true, false},
		`"actions":["update"],"before":{"b":[{"v":1}]},"after":{"b":[{}]},"after_unknown":{"b":[{"v":true}]}`: {true, false},
		`"actions":["update"],"before":{"b":[{"v":1}],"x":1},"after":{"b":[{"v":1}],"x":2}`:                   {false, false},
		`"actions":["delete"],"before":{"b":[{"v":1}]},"after":null`:                                          {false, false},
	} {
		shown, err := planfile.Parse([]byte(`{"format_version":"1.2","resource_changes":[{"address":"t.a[0]","mode":"managed","change":{` + change + `}}]}`))
		if err != nil {
			t.Fatal(err)
		}
		plan, err := Read(shown, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]bool{plan.Writes([]module.Sink{paired}), plan.Writes([]module.Sink{bare})}; got != want {
			t.Errorf("%s: got %v, want %v", change, got, want)
		}
	}
}
