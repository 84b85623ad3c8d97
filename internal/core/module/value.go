package module

import (
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// value stands for everything that an expression can evaluate to, and says which sources each part
// of it may depend on. The zero value depends on none. Values are never changed once built.
type value struct {
	// own decides the value as a whole (a scalar, or the keys of a collection), and so each part.
	own *origins
	// all is own and the sources of every part.
	all *origins
	// fields are the parts under known keys or indexes, and rest is the parts under any key.
	// Parts that depend on no source are left out.
	fields map[string]value
	rest   *value
	// list and object say what the value may be.
	list, object bool
	// vague says that the engine may see fewer sources here than all lists.
	vague bool
	// text is the value of a known scalar, to select a part by. No part has one, since the parts
	// that are left out could contradict it.
	text *string
	size int
	// anyPart is either of the parts, worked out once. It is nil if there is none.
	anyPart func() value
}

// maxParts stops locals that each repeat the one before from growing exponentially.
const maxParts = 4096

func fedBy(sources *origins) value { return value{own: sources, all: sources} }

func (v value) fed() bool { return v.all != nil }

func (v value) blurred() value {
	v.vague, v.text = v.fed(), nil
	return v
}

// mix is a value that may depend on its inputs in any way.
func mix(inputs ...value) value {
	var v value
	for _, input := range inputs {
		v = v.decidedBy(input)
	}
	return v
}

// decidedBy adds what chose v, such as a condition or a key.
func (v value) decidedBy(chooser value) value {
	if chooser.fed() {
		v.own, v.all, v.text = v.own.and(chooser.all), v.all.and(chooser.all), nil
		v.vague = v.vague || chooser.vague
	}
	return v
}

// shape is what can be told of v without looking into its parts: its keys, or whether it is null.
func (v value) shape() value {
	return value{own: v.own, all: v.own, vague: v.vague && v.own != nil}
}

// sealed fills in what follows from the parts.
func (v value) sealed() value {
	maps.DeleteFunc(v.fields, func(_ string, part value) bool { return !part.fed() })
	if v.rest != nil && !v.rest.fed() {
		v.rest = nil
	}
	parts := v.parts()
	v.all, v.size, v.anyPart = v.own, 0, nil
	for _, part := range parts {
		v.all, v.size, v.vague = v.all.and(part.all), v.size+part.size+1, v.vague || part.vague
	}
	switch {
	case !v.fed():
		return value{}
	case v.size > maxParts:
		return mix(v).blurred()
	case len(parts) > 0:
		v.anyPart = sync.OnceValue(func() value { return either(v.parts()...) })
	}
	return v
}

func (v value) parts() []value {
	parts := slices.Collect(maps.Values(v.fields))
	if v.rest != nil {
		parts = append(parts, *v.rest)
	}
	return parts
}

// either is any one of the alternatives.
func either(alternatives ...value) value {
	alternatives = slices.DeleteFunc(slices.Clone(alternatives), func(a value) bool { return !a.fed() })
	switch len(alternatives) {
	case 0:
		return value{}
	case 1:
		alternatives[0].text = nil
		return alternatives[0]
	}
	var b builder
	for _, a := range alternatives {
		b.decide(a.shape())
		b.whole.list, b.whole.object = b.whole.list || a.list, b.whole.object || a.object
		for key, part := range a.fields {
			b.put(value{text: &key}, part)
		}
		if a.rest != nil {
			b.put(value{}, *a.rest)
		}
	}
	return b.build()
}

// builder collects the parts of a collection.
type builder struct {
	whole  value
	fields map[string][]value
	rest   []value
}

func (b *builder) decide(chooser value) { b.whole = b.whole.decidedBy(chooser) }

func (b *builder) put(key, part value) {
	b.decide(key)
	if key.text == nil {
		b.rest = append(b.rest, part)
		return
	}
	if b.fields == nil {
		b.fields = map[string][]value{}
	}
	b.fields[*key.text] = append(b.fields[*key.text], part)
}

func (b *builder) build() value {
	v := b.whole
	v.fields, v.rest = map[string]value{}, new(either(b.rest...))
	for key, parts := range b.fields {
		v.fields[key] = either(parts...)
	}
	return v.sealed()
}

func listOf(elements ...value) value {
	return value{list: true, rest: new(either(elements...))}.sealed()
}

// within is a part of v, as the reader of v sees it.
func (v value) within(part value) value {
	if part = part.decidedBy(v.shape()); v.vague {
		return part.blurred()
	}
	return part
}

// unlisted is a part under a key that fields does not have.
func (v value) unlisted() value {
	if v.rest == nil {
		return v.within(value{})
	}
	return v.within(v.rest.blurred())
}

func (v value) get(key string) value {
	return either(v.within(v.fields[key]), v.unlisted())
}

func (v value) element() value {
	if v.anyPart == nil {
		return v.within(value{})
	}
	return v.within(v.anyPart().blurred())
}

func (v value) index(key value) value {
	// The engine would read "01" as the list index 1.
	if key.text != nil && (!v.list || listIndex.MatchString(*key.text)) {
		return v.get(*key.text)
	}
	return v.element().decidedBy(key)
}

// key is a key of v. Those of a set are its elements, and a conditional can turn a list into a set.
func (v value) key() value {
	if v.list {
		return mix(v).blurred()
	}
	return v.shape()
}

// as is v converted to a variable's type. The order and length of a set depend on all that is in it.
func (v value) as(ty cty.Type) value {
	switch {
	case ty == cty.String || ty == cty.DynamicPseudoType:
		return v
	case ty.IsSetType() || ty.IsPrimitiveType():
		return mix(v)
	}
	converted := v
	converted.fields = map[string]value{}
	for key, part := range v.fields {
		if !ty.IsObjectType() || ty.HasAttribute(key) {
			converted.fields[key] = part.asPartOf(ty, key)
		}
	}
	if v.rest != nil {
		converted.rest = new(v.rest.asPartOf(ty, ""))
	}
	return converted.sealed()
}

func (v value) asPartOf(ty cty.Type, key string) value {
	switch {
	case ty.IsCollectionType():
		return v.as(ty.ElementType())
	case ty.IsObjectType() && ty.HasAttribute(key):
		return v.as(ty.AttributeType(key))
	}
	return mix(v).blurred()
}
