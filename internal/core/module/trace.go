package module

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	tfjson "github.com/hashicorp/terraform-json"
)

// Pair says that an attribute is write-only, and how its provider treats it. Attribute and Companion are dotted
// paths from the resource, through nested blocks. With no Companion, that is found by its name.
type Pair struct {
	// ResourceType may hold a *. Of two pairs for one attribute, the later wins.
	ResourceType, Attribute, Companion string
	Habits
}

// Habits are the ways in which a provider departs from sending a value at creation and whenever its companion changes.
type Habits struct {
	// DetectsChanges is true if, where no companion is set, the provider sends each new value by itself.
	DetectsChanges bool
	// NeedsCompanion is true if not even a create sends a value that has no companion.
	NeedsCompanion bool
	// MustIncrease is true if every update leaves the value out, unless it raises the companion.
	MustIncrease bool
	// SentTogether is true if a write of another such attribute of the resource removes this one, unless it sends both.
	SentTogether bool
	// Requires is an attribute that must be true for an update to take effect.
	Requires string
	// Removes is an ordinary attribute whose content a write removes.
	Removes string
	// ReadBy is a type of ephemeral resource, other than the resource's own, that reads the value back.
	ReadBy string
	// Stores is true if the resource copies the value into its state.
	Stores bool
}

// Sink is a write-only attribute that a source feeds. A block that is written out twice gives two
// sinks, which differ in Position.
type Sink struct {
	// Address has no instance keys: module.m.aws_ssm_parameter.p.
	Address string
	// Type is the resource type.
	Type string
	// Attribute is a dotted path through nested blocks and objects.
	Attribute string
	// Companion is a dotted path from the resource, or "" if none is set.
	Companion string
	// Problem is "", or a clause that says why a bump can't reach the sink and how to fix that.
	Problem string
	// Doubtful says that neither the flow nor the name proves the attribute to be write-only, so
	// only the provider's schema can tell. See WriteOnlyIn.
	Doubtful bool
	Position Position
	Habits
	// Siblings are the companions, joined by spaces, that must change whenever Companion does.
	Siblings string
	// Store is the address of the sink that the value is read back from, or "".
	Store string
	// Unordered is true if it may be read before it is written there.
	Unordered bool
	// Selective is true if the module takes the version itself, and gives this sink only some versions.
	Selective bool
}

// Delayed is the problem of a sink that lacks what it Requires.
func (s Sink) Delayed() string {
	return fmt.Sprintf("a new value does not take effect at once: set %s = true", s.Requires)
}

// Destructive is the problem of a sink beside which what it Removes is set.
func (s Sink) Destructive() string {
	return fmt.Sprintf("writing it removes what %s holds: move that to %[1]s_wo", s.Removes)
}

// Source is an ephemeral root variable or an ephemeral resource.
type Source struct {
	// Name is var.x, ephemeral.T.N or module.m.ephemeral.T.N.
	Name  string
	Sinks []Sink
}

// Trace returns every source, sorted by name, with the sinks that it may feed. It can list a sink
// that the source does not reach with today's inputs, but leaves out none that it does.
func (c *Config) Trace(pairs []Pair) []Source {
	sinks := c.trace(c.resources(), pairs)
	names := slices.Collect(maps.Keys(c.readers))
	for name, v := range c.calls[0].dir.variables {
		if v.Ephemeral {
			names = append(names, "var."+name)
		}
	}
	var sources []Source
	for _, name := range distinct(names) {
		sources = append(sources, Source{name, sinks[name]})
	}
	return sources
}

func (c *Config) resources() (all []place) {
	for _, call := range c.calls {
		for _, resource := range call.dir.resources {
			all = append(all, place{call, resource})
		}
	}
	return all
}

// trace returns the sinks in some resources by source, in order, and keeps their wirings.
func (c *Config) trace(resources []place, pairs []Pair) map[string][]Sink {
	sinks, byType := map[string][]Sink{}, map[string]pairing{}
	c.wirings = junctions{}
	clear(c.selecting)
	for _, at := range resources {
		resourceType, _, _ := strings.Cut(at.block.name, ".")
		t := tracer{call: at.call, resource: at.block, base: Sink{Address: at.address(), Type: resourceType}, sinks: sinks, wirings: c.wirings}
		t.pairing = remember(byType, resourceType, func() pairing { return pairsFor(resourceType, pairs) })
		t.visit(layOut(nil, at.block.arguments, at.call.scopeOf(at.block), 0))
	}
	for name, found := range sinks {
		slices.SortStableFunc(found, compareSinks)
		sinks[name] = slices.Compact(found)
	}
	return sinks
}

func compareSinks(a, b Sink) int {
	return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Attribute, b.Attribute),
		cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line))
}

// pairing is the companions and the habits of a resource type, by attribute.
type pairing struct {
	mapped map[string]string
	habits map[string]Habits
}

func pairsFor(resourceType string, pairs []Pair) pairing {
	mapped, habits := map[string]string{}, map[string]Habits{}
	for _, pair := range pairs {
		if pair.Covers(resourceType) {
			if habits[pair.Attribute] = pair.Habits; pair.Companion != "" {
				mapped[pair.Attribute] = pair.Companion
			}
		}
	}
	return pairing{mapped, habits}
}

// Covers reports whether the pair is for a resource type.
func (p Pair) Covers(resourceType string) bool {
	matches, _ := path.Match(p.ResourceType, resourceType) // Only * is special in a type.
	return matches
}

// tracer finds the sinks of one resource.
type tracer struct {
	call     *call
	resource *object
	base     Sink
	pairing
	sinks   map[string][]Sink
	wirings junctions
}

func (t *tracer) visit(g *group) {
	for _, f := range g.fields {
		if _, isCompanion := companionStem(f.name); isCompanion {
			continue
		}
		companions, writeOnly := f.companions(t.mapped)
		_, paired := t.habits[f.dotted()]
		// In credentials = { key_wo = … }, credentials_wo_version is for the key.
		container := f.expr == nil || !strings.HasSuffix(f.name, "_wo") && !paired && f.holdsWriteOnly()
		if (writeOnly || paired) && !container {
			t.addWriteOnly(f, companions)
			continue
		}
		for _, nested := range f.nested {
			t.visit(nested)
		}
		t.addLoose(f, f.dotted(), f.loose)
	}
}

func (t *tracer) addWriteOnly(f *field, companions []*field) {
	sink := Sink{Attribute: f.dotted(), Habits: t.habits[f.dotted()]}
	w := wiring{attribute: f, companions: companions}
	switch {
	case len(companions) > 0:
		sink.Companion = companions[0].dotted()
		sink.Problem = t.ignored(companions[0].path())
	case sink.DetectsChanges:
		sink.Problem = t.ignored(f.path())
	default:
		sink.Problem = t.noCompanion(sink.Attribute)
	}
	if sink.SentTogether {
		w.siblings = t.siblings(f)
	}
	for _, sibling := range w.siblings {
		sink.Siblings = strings.TrimSpace(sink.Siblings + " " + sibling.dotted())
		sink.Problem = cmp.Or(sink.Problem, t.ignored(sibling.path()))
	}
	// Where it is not spelled out, state will tell.
	if it := t.resource.arguments.argument(sink.Removes); it != nil {
		if content, spelled := it.expr.(*hclsyntax.ObjectConsExpr); spelled && len(content.Items) > 0 {
			sink.Problem = cmp.Or(sink.Problem, sink.Destructive())
		}
	}
	t.add(sink, f.scope.eval(f.expr), w)
}

// siblings finds the companions of the other attributes that are sent together with f, whatever feeds those.
func (t *tracer) siblings(f *field) (found []*field) {
	for _, other := range f.group.fields {
		if other != f && other.expr != nil && t.habits[other.dotted()].SentTogether {
			companions, _ := other.companions(t.mapped)
			found = append(found, companions...)
		}
	}
	return found
}

// addLoose reports what reaches an attribute that is not known to be write-only.
func (t *tracer) addLoose(f *field, path string, v value) {
	var other []value
	for _, name := range slices.Sorted(maps.Keys(v.fields)) {
		part, inner := v.within(v.fields[name]), path+"."+name
		_, mapped := t.habits[inner]
		switch {
		case v.list:
			t.addLoose(f, path, part)
		case mapped || strings.HasSuffix(name, "_wo"):
			problem := fmt.Sprintf("%s is computed, so the companion in it can't be bumped: write it out as an object in the resource", f.dotted())
			t.add(Sink{Attribute: inner, Problem: problem}, part, wiring{attribute: f})
		default:
			other = append(other, part)
		}
	}
	if v.rest != nil {
		t.addLoose(f, path, v.unlisted())
	}
	if rest := mix(append(other, v.shape())...); rest.fed() {
		t.add(Sink{Attribute: path, Problem: t.noCompanion(path), Doubtful: rest.vague}, rest, wiring{attribute: f})
	}
}

func (t *tracer) add(sink Sink, v value, w wiring) {
	if !v.fed() {
		return
	}
	sink.Address, sink.Type, sink.Position = t.base.Address, t.base.Type, w.attribute.position
	w.call, w.resource = t.call, t.resource
	t.wirings.add(sink, &w, v.all.list())
	for _, source := range v.all.list() {
		t.sinks[source] = append(t.sinks[source], sink)
	}
}

func (t *tracer) noCompanion(attribute string) string {
	if companion, ok := t.mapped[attribute]; ok {
		return fmt.Sprintf("its companion %s is not set: set it in the resource", companion)
	}
	if strings.HasSuffix(attribute, "_wo") {
		return fmt.Sprintf("it has no version companion: set %s_version if the provider has it, or name its companion in spec.companions", attribute)
	}
	return fmt.Sprintf("the engine takes an ephemeral value only in a write-only attribute: use %[1]s_wo and %[1]s_wo_version if the provider has them or, "+
		"if %[1]s is write-only itself, name its companion in spec.companions", attribute)
}

func (t *tracer) ignored(companion []string) string {
	name := strings.Join(companion, ".")
	if t.resource.ignoreAll {
		return fmt.Sprintf("ignore_changes = all hides %s: list the other attributes instead", name)
	}
	for _, path := range t.resource.ignored {
		if hasPrefix(companion, path) {
			return fmt.Sprintf("ignore_changes hides %s: take %s out of it", name, strings.Join(path, "."))
		}
	}
	return ""
}

// WriteOnlyIn settles a doubtful sink, given the schema of its resource type. The configuration
// does not show where an attribute ends and its value begins, so Attribute may lead into a
// write-only value, or stop at an object with one inside. Both count.
func (s Sink) WriteOnlyIn(schema *tfjson.SchemaBlock) bool {
	return writeOnlyAt(schema, strings.Split(s.Attribute, "."))
}

func writeOnlyAt(schema *tfjson.SchemaBlock, path []string) bool {
	if schema == nil {
		return false
	}
	below := path[min(1, len(path)):]
	for name, attribute := range schema.Attributes {
		if len(path) > 0 && name != path[0] {
			continue
		}
		if attribute.WriteOnly {
			return true
		}
		if nested := attribute.AttributeNestedType; nested != nil {
			inner := &tfjson.SchemaBlock{Attributes: nested.Attributes}
			// The path has a map's key only where the configuration spells it out.
			keyed := nested.NestingMode == tfjson.SchemaNestingModeMap && len(below) > 0
			if writeOnlyAt(inner, below) || keyed && writeOnlyAt(inner, below[1:]) {
				return true
			}
		}
	}
	for name, nested := range schema.NestedBlocks {
		if (len(path) == 0 || name == path[0]) && writeOnlyAt(nested.Block, below) {
			return true
		}
	}
	return false
}
