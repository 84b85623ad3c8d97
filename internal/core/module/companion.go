package module

import (
	"slices"
	"strings"
)

// A plain _version suffix is never guessed at: engine_version is no companion of engine.
var companionSuffixes = []string{"_wo_version", "_wo_revision"}

// companionStem returns "password" for password_wo_version.
func companionStem(name string) (string, bool) {
	for _, suffix := range companionSuffixes {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			return stem, true
		}
	}
	return "", false
}

// companions returns where the companion of f is set, and whether f is known to be write-only.
// Only a companion mapped into a repeated block is set in more than one place.
func (f *field) companions(mapped map[string]string) (found []*field, writeOnly bool) {
	if companion, ok := mapped[f.dotted()]; ok {
		path := strings.Split(companion, ".")
		g := f.group
		for !hasPrefix(path[:len(path)-1], g.path) {
			g = g.outer()
		}
		return g.find(path[len(g.path):]), true
	}
	stem, writeOnly := strings.CutSuffix(f.name, "_wo")
	if !writeOnly {
		if found = f.group.ownCompanion(stem); len(found) > 0 && f.group.mentions(stem+"_wo") {
			found = nil
		}
		return found, len(found) > 0
	}
	for g := f.group; g != nil && len(found) == 0; g = g.outer() {
		if found = g.ownCompanion(stem); g != f.group && len(g.find([]string{f.name})) > 0 {
			found = nil // It belongs to a namesake in the enclosing block.
		}
		if len(found) == 0 {
			found = g.sharedCompanion(stem)
		}
	}
	return found, true
}

func (g *group) ownCompanion(stem string) []*field {
	for _, suffix := range companionSuffixes {
		if found := g.find([]string{stem + suffix}); len(found) > 0 {
			return found
		}
	}
	return nil
}

// sharedCompanion returns the companion in g that is named after no attribute. It gives up when in
// doubt: the wrong one would update the resource without sending the value, and look like success.
func (g *group) sharedCompanion(stem string) []*field {
	var candidates []*field
	for _, f := range g.unclaimed() {
		other, _ := companionStem(f.name)
		// data_wo_revision is not for binary_data_wo, even where data_wo is left out.
		if !strings.HasSuffix(stem, "_"+other) && !strings.HasSuffix(other, "_"+stem) {
			candidates = append(candidates, f)
		}
	}
	if len(candidates) > 1 {
		word, _, _ := strings.Cut(stem, "_")
		candidates = slices.DeleteFunc(candidates, func(f *field) bool { return !strings.HasPrefix(f.name, word+"_") })
	}
	if len(candidates) != 1 {
		return nil
	}
	return candidates
}

func (g *group) findUnclaimed() []*field {
	return slices.DeleteFunc(slices.Clone(g.fields), func(f *field) bool {
		stem, ok := companionStem(f.name)
		return !ok || f.expr == nil || g.mentions(stem+"_wo") || len(g.find([]string{stem})) > 0 && !g.nests(stem)
	})
}

// nests says whether g has a block or an object of that name with a write-only attribute in it.
func (g *group) nests(name string) bool {
	return slices.ContainsFunc(g.byName[name], (*field).holdsWriteOnly)
}

func (f *field) holdsWriteOnly() bool {
	return slices.ContainsFunc(f.nested, func(g *group) bool {
		return slices.ContainsFunc(g.fields, func(inner *field) bool {
			return strings.HasSuffix(inner.name, "_wo") || inner.holdsWriteOnly()
		})
	})
}
