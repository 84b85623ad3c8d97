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

// labelCounts lists the top-level blocks that an ephemeral value can pass through.
var labelCounts = map[string]int{
	"variable": 1, "locals": 0, "output": 1, "module": 1, "resource": 2, "ephemeral": 2,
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
	var primary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		ext := filepath.Ext(strings.TrimSuffix(name, ".json"))
		if entry.IsDir() || strings.HasPrefix(name, ".") || ext != ".tf" && ext != ".tofu" {
			continue
		}
		cut := strings.LastIndex(name, ext)
		stem, twin := name[:cut], name[:cut]+".tofu"+name[cut+len(ext):]
		isTwin := func(e fs.DirEntry) bool { return e.Name() == twin && !e.IsDir() }
		switch {
		case ext == ".tf" && slices.ContainsFunc(entries, isTwin):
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
