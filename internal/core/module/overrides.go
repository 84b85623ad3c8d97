package module

import (
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Overrides returns, by path, new files that have the effect of AssertUnset's bumps and leave the author's files as they are.
// It writes nothing.
func (c *Config) Overrides(sources []Source, counts map[string]int64) (map[string][]byte, error) {
	r, err := c.planBumps(sources, counts)
	if err != nil {
		return nil, err
	}
	for _, edits := range r.edits {
		sortEdits(edits)
	}
	files := map[string][]byte{}
	for path, generated := range r.generated() {
		files[path] = generated.data
	}
	for dir := range r.calls {
		native, json := &overrideFile{edits: r.edits}, &overrideFile{edits: r.edits, json: true}
		for extension, o := range map[string]*overrideFile{".tf": native, ".tf.json": json} {
			if o.addAll(dir); o.err != nil {
				return nil, o.err
			}
			if len(o.blocks) > 0 {
				files[dir.lastOverride("versions")+extension] = o.text()
			}
		}
	}
	return files, nil
}

// LastOverride returns a path in the root module for an override file that the engine reads after the author's.
func (c *Config) LastOverride(topic string) string { return c.calls[0].dir.lastOverride(topic) + ".tf" }

func (d *directory) lastOverride(topic string) string {
	stem := "zz"
	for _, f := range d.files {
		if name := filepath.Base(f.path); strings.Contains(name, "override.") {
			stem = max(stem, name)
		}
	}
	return filepath.Join(d.path, stem+"_silken_"+topic+"_override")
}

// overrideFile repeats, with the edits made, what is written in one syntax. Neither can say all that the other can:
// without a schema, a JSON block looks like an object.
type overrideFile struct {
	edits  map[*file][]edit // in order
	json   bool
	blocks []string
	err    error
}

func (o *overrideFile) addAll(dir *directory) {
	for _, name := range slices.Sorted(maps.Keys(dir.locals)) {
		o.add([]string{"locals"}, body{dir.locals[name]})
	}
	for _, address := range slices.Sorted(maps.Keys(dir.resources)) {
		resourceType, name, _ := strings.Cut(address, ".")
		o.add([]string{"resource", resourceType, name}, dir.resources[address].arguments)
	}
}

// add repeats each item of b that holds an edit, and its namesakes, since a block overrides all of its type.
func (o *overrideFile) add(header []string, b body) {
	touched := map[string]bool{}
	for _, it := range b {
		touched[it.name] = touched[it.name] || o.touches(it)
	}
	var members []string
	for _, it := range b {
		if it.file.isJSON() == o.json && touched[it.name] {
			members = append(members, o.member(it))
		}
	}
	if len(members) == 0 {
		return
	}
	if !o.json {
		text := header[0]
		for _, label := range header[1:] {
			text += " " + quote(label)
		}
		o.blocks = append(o.blocks, text+" {\n"+strings.Join(members, "\n")+"\n}\n")
		return
	}
	text := strings.Join(members, ", ")
	for _, key := range slices.Backward(header) {
		text = jsonMember(key, text)
	}
	o.blocks = append(o.blocks, text)
}

func jsonMember(key, members string) string { return strconv.Quote(key) + ": {" + members + "}" }

func (o *overrideFile) text() []byte {
	if o.json {
		return []byte("{\n  " + strings.Join(o.blocks, ",\n  ") + "\n}\n")
	}
	return hclwrite.Format([]byte(strings.Join(o.blocks, "\n")))
}

func (o *overrideFile) touches(it *item) bool {
	if it.expr == nil {
		return slices.ContainsFunc(it.body, o.touches)
	}
	return len(o.within(it.file, it.expr.Range().Start.Byte, it.expr.Range().End.Byte)) > 0
}

func (o *overrideFile) within(f *file, from, to int) []edit {
	startingAt := func(offset int) int {
		i, _ := slices.BinarySearchFunc(o.edits[f], offset, func(e edit, offset int) int { return e.expr.Range().Start.Byte - offset })
		return i
	}
	return slices.DeleteFunc(slices.Clone(o.edits[f][startingAt(from):startingAt(to)]), func(e edit) bool { return e.expr.Range().End.Byte > to })
}

func (o *overrideFile) member(it *item) string {
	if it.expr == nil && o.json {
		var members []string
		for _, inner := range it.body {
			members = append(members, o.member(inner))
		}
		return jsonMember("dynamic", jsonMember(it.name, strings.Join(members, ", ")))
	}
	at, lead := it.span, ""
	if it.expr != nil {
		if at, lead = it.expr.Range(), it.name+" = "; o.json {
			lead = strconv.Quote(it.name) + ": "
		}
	}
	text, err := it.file.splice(at.Start.Byte, at.End.Byte, o.within(it.file, at.Start.Byte, at.End.Byte), it.file.readableReplacement)
	if err != nil {
		o.err = err
	}
	return lead + string(text)
}

// readableReplacement does the sum itself where it can, since people keep these files.
func (f *file) readableReplacement(e edit, source string) (string, error) {
	text, _ := literal(e.expr)
	version, whole := new(big.Int).SetString(text, 10)
	count, constant := new(big.Int).SetString(e.count, 10)
	if whole && constant && numeric.MatchString(text) {
		return fmt.Sprint(version.Add(version, count)), nil
	}
	return f.replacement(e, source)
}
