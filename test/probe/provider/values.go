package main

import (
	"maps"
	"math/big"
	"strconv"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// flatten gives the known strings, numbers and booleans in v, as text, by dotted path.
func flatten(v tftypes.Value) map[string]string {
	flat := map[string]string{}
	var walk func(prefix, key string, v tftypes.Value)
	walk = func(prefix, key string, v tftypes.Value) {
		var (
			s      string
			n      big.Float
			b      bool
			list   []tftypes.Value
			fields map[string]tftypes.Value
		)
		switch path := prefix + key; {
		case v.IsNull() || !v.IsKnown():
		case v.As(&s) == nil:
			flat[path] = s
		case v.As(&n) == nil:
			flat[path] = n.Text('f', -1)
		case v.As(&b) == nil:
			flat[path] = strconv.FormatBool(b)
		case v.As(&list) == nil:
			for i, element := range list {
				walk(path+".", strconv.Itoa(i), element)
			}
		case v.As(&fields) == nil:
			if path != "" {
				path += "."
			}
			for name, field := range fields {
				walk(path, name, field)
			}
		}
	}
	walk("", "", v)
	return flat
}

// fill sets those of the named top-level attributes that the object has to the
// text in from, or to null where from has none.
func fill(object tftypes.Value, from map[string]string, names ...string) tftypes.Value {
	var old map[string]tftypes.Value
	if err := object.As(&old); err != nil {
		panic(err)
	}
	fields := maps.Clone(old)
	for _, name := range names {
		field, ok := fields[name]
		if !ok {
			continue
		}
		switch s, ok := from[name]; {
		case !ok:
			fields[name] = tftypes.NewValue(field.Type(), nil)
		case field.Type().Is(tftypes.Number):
			n, _ := new(big.Float).SetString(s)
			fields[name] = tftypes.NewValue(tftypes.Number, n)
		default:
			fields[name] = tftypes.NewValue(tftypes.String, s)
		}
	}
	return tftypes.NewValue(object.Type(), fields)
}
