package delivery

import (
	"fmt"
	"testing"
)

func TestWhichCompanionAValueIsSentUnder(t *testing.T) {
	authors := func(version int64) twist { return with("t.a", block{source: "var.pw", bump: version - 1}) }
	raised := applied(authors(2), rotate)
	cancelled := applied(raised, authors(1), rotate)
	goBack := func(w *world) { w.values["var.pw"] = "one" }
	second := applied(renew("var.second"), with("t.second", block{source: "var.second"}))
	adopted := applied(applied(authors(7)), loseRecord)
	for name, c := range map[string]struct {
		twists []twist
		// companion is that of t.a in state, and writes how often the last Run wrote it.
		version, companion, writes int
	}{
		"a new value":                       {[]twist{rotate}, 2, 2, 1},
		"an earlier value again":            {[]twist{applied(rotate), goBack}, 3, 3, 1},
		"the author's bump adds to it":      {[]twist{authors(2), changed, rotate}, 2, 3, 1},
		"and cannot cancel it":              {[]twist{raised, authors(1), changed, rotate}, 4, 4, 1},
		"alone it takes no version":         {[]twist{cancelled, authors(10), changed}, 4, 13, 1},
		"after a lost key":                  {[]twist{loseKey, rotate}, 2, 2, 1},
		"after a lost record":               {[]twist{applied(rotate), loseRecord, rotate}, 3, 3, 1},
		"after both are lost":               {[]twist{applied(rotate), loseKey, loseRecord, rotate}, 3, 3, 1},
		"after state at 7 was adopted":      {[]twist{adopted, rotate}, 3, 9, 1},
		"not for another source's rotation": {[]twist{second, adopted, renew("var.second")}, 2, 8, 0},
		"a sink that is switched":           {[]twist{second, with("t.a", block{source: "var.second"}), changed}, 1, 2, 1},
		"but not the one that it leaves":    {[]twist{second, with("t.b", block{source: "var.second"}), changed}, 1, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			applied(c.twists...)(w)
			var version int64
			for _, rotation := range w.report.Rotations {
				if rotation.Source == "var.pw" {
					version = rotation.Version
				}
			}
			got, want := fmt.Sprint(version, w.stored["t.a"].Version, w.writes["t.a"]), fmt.Sprint(c.version, c.companion, c.writes)
			if got != want || len(w.stale()) > 0 || !w.delivered("var.pw") {
				t.Errorf("got %s, want %s, with %v stale after %q", got, want, w.stale(), w.commands)
			}
		})
	}
}
