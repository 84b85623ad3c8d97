package module

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// Position is a place in the configuration.
type Position struct {
	// File is relative to the root module.
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// file is a configuration file as it was before any bump.
type file struct {
	path     string
	name     string // relative to the root module
	target   string // path with every link resolved
	link     string // what path points at, if it is a symbolic link
	mode     fs.FileMode
	original []byte
}

// declaration is a top-level block.
type declaration struct {
	kind     string
	labels   []string
	body     body
	position Position
}

// labelCounts lists the top-level blocks that an ephemeral value, or a dependency, can pass through.
var labelCounts = map[string]int{
	"variable": 1, "locals": 0, "output": 1, "module": 1, "resource": 2, "ephemeral": 2, "data": 2, "provider": 1,
}

// terraform is the name of the engine that reads no .tofu file.
const terraform = "terraform"

// configFiles lists the files that the engine reads in dir, in the order that it merges them.
func configFiles(dir, engine string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if engine == terraform {
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(strings.TrimSuffix(e.Name(), ".json"), ".tofu") })
	}
	isFile := map[string]bool{}
	for _, entry := range entries {
		isFile[entry.Name()] = !entry.IsDir()
	}
	var primary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		ext := filepath.Ext(strings.TrimSuffix(name, ".json"))
		if entry.IsDir() || strings.HasPrefix(name, ".") || ext != ".tf" && ext != ".tofu" {
			continue
		}
		cut := strings.LastIndex(name, ext)
		stem, twin := name[:cut], name[:cut]+".tofu"+name[cut+len(ext):]
		switch {
		case ext == ".tf" && isFile[twin]:
		case stem == "override" || strings.HasSuffix(stem, "_override"):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...), nil
}

func readFile(root, path string) (*file, error) {
	name, err := filepath.Rel(root, path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, name: filepath.ToSlash(name)}
	if err := f.read(); err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.name, err)
	}
	return f, nil
}

func (f *file) read() error {
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", info.Name())
	}
	f.mode = info.Mode().Perm()
	if f.target, err = filepath.EvalSymlinks(f.path); err != nil {
		return err
	}
	if f.target != f.path {
		if f.link, err = os.Readlink(f.path); err != nil {
			return err
		}
	}
	f.original, err = os.ReadFile(f.path)
	return err
}

func (f *file) isJSON() bool { return strings.HasSuffix(f.name, ".json") }

// text is what the ranges of the file's expressions refer to.
func (f *file) text() []byte { return bytes.TrimPrefix(f.original, []byte("\uFEFF")) }

func (f *file) position(r hcl.Range) Position { return Position{f.name, r.Start.Line} }

func (f *file) parse() ([]declaration, error) {
	if f.isJSON() {
		return f.parseJSON()
	}
	parsed, diags := hclsyntax.ParseConfig(f.text(), f.name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, f.firstError(diags)
	}
	var declarations []declaration
	for _, block := range parsed.Body.(*hclsyntax.Body).Blocks {
		want, known := labelCounts[block.Type]
		if !known {
			continue
		}
		at := f.position(block.TypeRange)
		if len(block.Labels) != want {
			return nil, fmt.Errorf("%s: a %s block takes %d label(s), not %d", at, block.Type, want, len(block.Labels))
		}
		declarations = append(declarations, declaration{block.Type, block.Labels, f.nativeBody(block.Body), at})
	}
	return declarations, nil
}

// firstError leaves out the errors after the first, which are mostly its echoes.
func (f *file) firstError(diags hcl.Diagnostics) error {
	d := diags[slices.IndexFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError })]
	at := Position{f.name, 1}
	if d.Subject != nil {
		at = f.position(*d.Subject)
	}
	return fmt.Errorf("%s: %s: %s", at, d.Summary, d.Detail)
}

func (f *file) parseJSON() ([]declaration, error) {
	parsed, diags := hcljson.ParseExpression(f.text(), f.name)
	if diags.HasErrors() {
		return nil, f.firstError(diags)
	}
	if parsed.Range().Empty() || !slices.Contains([]byte("{["), f.text()[parsed.Range().Start.Byte]) {
		return nil, fmt.Errorf("%s: a JSON configuration must be an object", f.position(parsed.Range()))
	}
	var declarations []declaration
	for _, object := range jsonObjects(fromJSON(parsed)) {
		for _, it := range f.jsonBody(object) {
			if labels, known := labelCounts[it.name]; known {
				declarations = append(declarations, f.jsonBlocks(declaration{kind: it.name}, it.expr, labels)...)
			}
		}
	}
	return declarations, nil
}

// fromJSON turns a JSON value into the native expression that means the same, so that one tracer
// serves both. Objects, arrays and their direct members keep their range in the file.
func fromJSON(expr hcl.Expression) hclsyntax.Expression {
	at := expr.Range()
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: fromJSON(pair.Key), ValueExpr: fromJSON(pair.Value)})
		}
		return object
	}
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, element := range elements {
			tuple.Exprs = append(tuple.Exprs, fromJSON(element))
		}
		return tuple
	}
	v, _ := expr.Value(nil) // Without a context, a JSON scalar is a literal and can't fail.
	if v.Type() == cty.String {
		// Text that is no template is fine in a description; elsewhere the engine reports it.
		if template, diags := hclsyntax.ParseTemplate([]byte(v.AsString()), at.Filename, at.Start); !diags.HasErrors() {
			return &hclsyntax.TemplateWrapExpr{Wrapped: template, SrcRange: at}
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: v, SrcRange: at}
}

// jsonObjects reads a place that takes an object or an array of them.
func jsonObjects(expr hclsyntax.Expression) []*hclsyntax.ObjectConsExpr {
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		return []*hclsyntax.ObjectConsExpr{e}
	case *hclsyntax.TupleConsExpr:
		var objects []*hclsyntax.ObjectConsExpr
		for _, element := range e.Exprs {
			objects = append(objects, jsonObjects(element)...)
		}
		return objects
	}
	return nil
}

// jsonBlocks peels one level of objects for each label.
func (f *file) jsonBlocks(d declaration, expr hclsyntax.Expression, labels int) []declaration {
	var blocks []declaration
	for _, object := range jsonObjects(expr) {
		if labels == 0 {
			blocks = append(blocks, declaration{d.kind, d.labels, f.jsonBody(object), f.position(object.SrcRange)})
			continue
		}
		for _, property := range object.Items {
			label, _ := literal(property.KeyExpr)
			inner := declaration{kind: d.kind, labels: append(slices.Clone(d.labels), label)}
			blocks = append(blocks, f.jsonBlocks(inner, property.ValueExpr, labels-1)...)
		}
	}
	return blocks
}

func (f *file) jsonBody(object *hclsyntax.ObjectConsExpr) body {
	return f.objectBody(object).without("//")
}

// objectBody reads an object as if it were a block. A computed key gives an item with no name.
func (f *file) objectBody(object *hclsyntax.ObjectConsExpr) body {
	var b body
	for _, property := range object.Items {
		name, _ := literal(property.KeyExpr)
		if name == "dynamic" && f.isJSON() {
			if blocks := f.jsonDynamicBlocks(property.ValueExpr); len(blocks) > 0 {
				b = append(b, blocks...)
				continue
			}
		}
		b = append(b, &item{name: name, file: f, position: f.position(property.KeyExpr.Range()), expr: property.ValueExpr})
	}
	return b
}

func (f *file) jsonDynamicBlocks(expr hclsyntax.Expression) body {
	var b body
	for _, block := range f.jsonBlocks(declaration{}, expr, 1) {
		if block.body.argument("for_each") == nil {
			return nil
		}
		b = append(b, &item{name: block.labels[0], file: f, position: block.position, body: block.body, dynamic: true})
	}
	return b
}
