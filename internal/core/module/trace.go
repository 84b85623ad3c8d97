package module

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Pair maps a write-only attribute to its companion by hand. Both are dotted paths from the
// resource, through nested blocks.
type Pair struct {
	ResourceType, Attribute, Companion string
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
}

// Source is an ephemeral root variable or an ephemeral resource.
type Source struct {
	// Name is var.x, ephemeral.T.N or module.m.ephemeral.T.N.
	Name  string
	Sinks []Sink
}

// wiring is where a sink and its companion are written.
type wiring struct {
	call       *call
	attribute  *field
	companions []*field
}

type sinkKey struct {
	source, address, attribute, companion string
	position                              Position
}

func (s Sink) key(source string) sinkKey {
	return sinkKey{source, s.Address, s.Attribute, s.Companion, s.Position}
}

// Trace returns every source, sorted by name, with the sinks that it may feed. It can list a sink
// that the source does not reach with today's inputs, but leaves out none that it does.
func (c *Config) Trace(pairs []Pair) []Source {
	sinks := map[string][]Sink{}
	for name, v := range c.calls[0].dir.variables {
		if v.Ephemeral {
			sinks["var."+name] = nil
		}
	}
	for _, call := range c.calls {
		for name := range call.dir.ephemerals {
			sinks[call.prefix+"ephemeral."+name] = nil
		}
	}
	wirings := map[sinkKey][]wiring{}
	for _, call := range c.calls {
		for name, resource := range call.dir.resources {
			resourceType, _, _ := strings.Cut(name, ".")
			t := tracer{
				call: call, resource: resource, base: Sink{Address: call.prefix + name, Type: resourceType},
				mapped: companionsFor(resourceType, pairs), sinks: sinks, wirings: wirings,
			}
			t.visit(layOut(nil, nil, resource.arguments, call.scopeOf(resource), 0))
		}
	}
	maps.Copy(c.wirings, wirings)

	var sources []Source
	for _, name := range slices.Sorted(maps.Keys(sinks)) {
		slices.SortStableFunc(sinks[name], compareSinks)
		sources = append(sources, Source{name, slices.Compact(sinks[name])})
	}
	return sources
}

// WriteOnlyFedBy returns the attributes, write-only by their names or a pair, that an ordinary root variable feeds.
func (c *Config) WriteOnlyFedBy(variable string, pairs []Pair) (sinks []Sink) {
	variables := c.calls[0].dir.variables
	declared := variables[variable]
	asIf := func(v Variable) {
		variables[variable] = v
		for _, call := range c.calls {
			clear(call.values)
		}
	}
	asIf(Variable{Name: variable, Ephemeral: true, Type: declared.Type})
	defer asIf(declared)
	for _, source := range (&Config{calls: c.calls, wirings: map[sinkKey][]wiring{}}).Trace(pairs) {
		if source.Name == "var."+variable {
			sinks = slices.DeleteFunc(source.Sinks, func(s Sink) bool { return s.Companion == "" && !strings.HasSuffix(s.Attribute, "_wo") })
		}
	}
	return sinks
}

func compareSinks(a, b Sink) int {
	return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Attribute, b.Attribute),
		cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line))
}

func companionsFor(resourceType string, pairs []Pair) map[string]string {
	mapped := map[string]string{}
	for _, pair := range pairs {
		if pair.ResourceType == resourceType {
			mapped[pair.Attribute] = pair.Companion
		}
	}
	return mapped
}

// tracer finds the sinks of one resource.
type tracer struct {
	call     *call
	resource *object
	base     Sink
	mapped   map[string]string
	sinks    map[string][]Sink
	wirings  map[sinkKey][]wiring
}

func (t *tracer) visit(g *group) {
	for _, f := range g.fields {
		if _, isCompanion := companionStem(f.name); isCompanion {
			continue
		}
		companions, writeOnly := f.companions(t.mapped)
		// In credentials = { key_wo = … }, credentials_wo_version is for the key.
		container := f.expr == nil || !strings.HasSuffix(f.name, "_wo") && t.mapped[f.dotted()] == "" && f.holdsWriteOnly()
		if writeOnly && !container {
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
	sink := Sink{Attribute: f.dotted()}
	if len(companions) == 0 {
		sink.Problem = t.noCompanion(sink.Attribute)
	} else {
		sink.Companion = companions[0].dotted()
		sink.Problem = t.ignored(companions[0].path())
	}
	t.add(sink, f.scope.eval(f.expr), f, companions)
}

// addLoose reports what reaches an attribute that is not known to be write-only.
func (t *tracer) addLoose(f *field, path string, v value) {
	var other []value
	for _, name := range slices.Sorted(maps.Keys(v.fields)) {
		part, inner := v.within(v.fields[name]), path+"."+name
		_, mapped := t.mapped[inner]
		switch {
		case v.list:
			t.addLoose(f, path, part)
		case mapped || strings.HasSuffix(name, "_wo"):
			problem := fmt.Sprintf("%s is computed, so the companion in it can't be bumped: write it out as an object in the resource", f.dotted())
			t.add(Sink{Attribute: inner, Problem: problem}, part, f, nil)
		default:
			other = append(other, part)
		}
	}
	if v.rest != nil {
		t.addLoose(f, path, v.unlisted())
	}
	rest := mix(append(other, v.shape())...)
	t.add(Sink{Attribute: path, Problem: t.noCompanion(path), Doubtful: rest.vague}, rest, f, nil)
}

func (t *tracer) add(sink Sink, v value, f *field, companions []*field) {
	sink.Address, sink.Type, sink.Position = t.base.Address, t.base.Type, f.position
	for _, source := range v.all {
		t.sinks[source] = append(t.sinks[source], sink)
		t.wirings[sink.key(source)] = append(t.wirings[sink.key(source)], wiring{t.call, f, companions})
	}
}

func (t *tracer) noCompanion(attribute string) string {
	if companion, ok := t.mapped[attribute]; ok {
		return fmt.Sprintf("its mapped companion %s is not set: set it in the resource", companion)
	}
	if strings.HasSuffix(attribute, "_wo") {
		return fmt.Sprintf("it has no version companion: set %s_version if the provider has it, or map the pair by hand", attribute)
	}
	return "it has no version companion that can be told by its name: map the pair by hand"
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
