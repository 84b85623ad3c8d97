package gate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// difference is one value that a plan changes. Its values can be secrets.
type difference struct {
	// path has the names and indexes that lead to the value, and attribute only the names, with dots between.
	path, attribute string
	before, after   json.RawMessage
	unknown         bool
}

// differences compares a resource before and after. What stays as it is does not show, and neither does the old
// value of what will be computed, so attributes that move by themselves leave a plan the same plan.
func differences(before, after, unknown json.RawMessage, at difference) (found []difference) {
	if string(unknown) == "true" {
		at.unknown = true
		return []difference{at}
	}
	was, wasList := parts(before)
	is, isList := parts(after)
	if was == nil || is == nil || wasList != isList {
		if !bytes.Equal(before, after) {
			at.before, at.after = before, after
			return []difference{at}
		}
		return nil
	}
	open, _ := parts(unknown)
	keys := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)), slices.Collect(maps.Keys(open)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		next := difference{path: at.path + strconv.Quote(key), attribute: at.attribute}
		if !isList {
			next.attribute = strings.TrimPrefix(at.attribute+"."+key, ".")
		}
		found = append(found, differences(was[key], is[key], open[key], next)...)
	}
	return found
}

// parts returns an object's fields or a list's items, and nil for any other value.
func parts(value json.RawMessage) (byKey map[string]json.RawMessage, list bool) {
	var items []json.RawMessage
	if json.Unmarshal(value, &byKey) == nil || json.Unmarshal(value, &items) != nil {
		return byKey, false
	}
	byKey = map[string]json.RawMessage{}
	for i, item := range items {
		byKey[strconv.Itoa(i)] = item
	}
	return byKey, true
}
