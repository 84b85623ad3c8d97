package module

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// callVariable tells the code of a directory which of its calls is running. Copying the directory
// instead would change path.module and need another init.
const callVariable = "silken_call"

// site is an expression in a file. Every call of a directory shares it.
type site struct {
	file *file
	expr hclsyntax.Expression
}

func (f *field) site() site { return site{f.file, f.expr} }

// wrapper is native syntax, on one line, to put around an expression inside brackets.
type wrapper struct {
	before, after string
	// count is what a bump adds, as an expression.
	count string
}

type edit struct {
	expr hclsyntax.Expression
	wrapper
}

func sortEdits(edits []edit) {
	slices.SortFunc(edits, func(a, b edit) int { return a.expr.Range().Start.Byte - b.expr.Range().Start.Byte })
}

// rewrite collects the changes to a configuration.
type rewrite struct {
	calls    map[*directory][]*call
	edits    map[*file][]edit
	informed map[*directory]map[string]bool // the module blocks that must pass callVariable
}

func newRewrite(calls []*call) *rewrite {
	r := &rewrite{calls: map[*directory][]*call{}, edits: map[*file][]edit{}, informed: map[*directory]map[string]bool{}}
	for _, c := range calls {
		r.calls[c.dir] = append(r.calls[c.dir], c)
	}
	return r
}

func (r *rewrite) wrap(at site, w wrapper) {
	r.edits[at.file] = append(r.edits[at.file], edit{at.expr, w})
}

// distinguish reports whether c shares its directory, and if so has callVariable hold its prefix.
func (r *rewrite) distinguish(c *call) bool {
	if len(r.calls[c.dir]) == 1 {
		return false
	}
	for ; c.parent != nil; c = c.parent {
		if r.informed[c.parent.dir] == nil {
			r.informed[c.parent.dir] = map[string]bool{}
		}
		r.informed[c.parent.dir][c.name] = true
	}
	return true
}

// content is what to put at a path. original is nil for a generated file.
type content struct {
	data     []byte
	original *file
}

func (r *rewrite) files() (map[string]content, error) {
	files := r.generated()
	edited := map[string]bool{}
	for f, edits := range r.edits {
		data, err := f.edited(edits)
		if err != nil {
			return nil, err
		}
		files[f.path], edited[f.target] = content{data, f}, true
	}
	// A link to an edited file would show edits that were meant for another module.
	for dir := range r.calls {
		for _, f := range dir.files {
			if f.link != "" && edited[f.target] && r.edits[f] == nil {
				files[f.path] = content{f.original, f}
			}
		}
	}
	return files, nil
}

// generated passes callVariable down in files of its own, so that no line of the author's moves.
func (r *rewrite) generated() map[string]content {
	files := map[string]content{}
	declaration := fmt.Appendf(nil, "variable %q {\n  type    = string\n  default = \"\"\n}\n", callVariable)
	for dir, names := range r.informed {
		inherited := "${var." + callVariable + "}"
		if r.calls[dir][0].parent == nil {
			inherited = ""
		}
		var override []byte
		for _, name := range slices.Sorted(maps.Keys(names)) {
			override = fmt.Appendf(override, "module %s {\n  %s = \"%s${%s}\"\n}\n", quote(name), callVariable, inherited, quote("module."+name+"."))
			// A remote module is installed once for each call of dir, and each copy gets the argument.
			for _, c := range r.calls[dir] {
				files[filepath.Join(c.children[name].dir.path, callVariable+".tf")] = content{data: declaration}
			}
		}
		files[filepath.Join(dir.path, callVariable+"_override.tf")] = content{data: override}
	}
	return files
}

// edited returns the text of f with the edits made, and every other token on the line it was on.
func (f *file) edited(edits []edit) ([]byte, error) {
	out, err := f.splice(0, len(f.text()), edits, f.replacement)
	if err != nil {
		return nil, err
	}
	if _, err := (&file{name: f.name, original: out}).parse(); err != nil {
		return nil, fmt.Errorf("the file can't be rewritten for a bump: %w", err)
	}
	return out, nil
}

// splice returns the text between two offsets, with the edits made, all of which are in it.
func (f *file) splice(from, to int, edits []edit, replace func(edit, string) (string, error)) ([]byte, error) {
	sortEdits(edits)
	text, done := f.text(), from
	var out []byte
	for _, e := range edits {
		at := e.expr.Range()
		if at.Start.Byte < done {
			return nil, fmt.Errorf("%s: a companion is part of its own write-only attribute: check spec.companions", f.position(at))
		}
		replacement, err := replace(e, string(at.SliceBytes(text)))
		if err != nil {
			return nil, err
		}
		out = append(append(out, text[done:at.Start.Byte]...), replacement...)
		done = at.End.Byte
	}
	return append(out, text[done:to]...), nil
}

func (f *file) replacement(e edit, source string) (string, error) {
	lines := strings.Repeat("\n", strings.Count(source, "\n"))
	switch {
	case f.isJSON():
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false) // The engine quotes this line in diagnostics.
		err := encoder.Encode("${" + e.before + render(e.expr) + e.after + "}")
		return strings.TrimSpace(encoded.String()) + lines, err
	case endsInHeredoc(source): // Nothing may follow its closing marker on the line.
		return e.before + render(e.expr) + lines + e.after, nil
	}
	return e.before + source + e.after, nil
}

func endsInHeredoc(source string) bool {
	tokens, _ := hclsyntax.LexExpression([]byte(source+"\n"), "", hcl.InitialPos) // It has been parsed before.
	tokens = slices.DeleteFunc(tokens, func(t hclsyntax.Token) bool {
		return t.Type == hclsyntax.TokenNewline || t.Type == hclsyntax.TokenEOF
	})
	return len(tokens) > 0 && tokens[len(tokens)-1].Type == hclsyntax.TokenCHeredoc
}

// Restore puts back the files and links that AssertUnset changed, and removes those they added.
func (c *Config) Restore() error {
	for len(c.undo) > 0 {
		last := len(c.undo) - 1
		if err := c.undo[last](); err != nil {
			return fmt.Errorf("restoring the working copy: %w", err)
		}
		c.undo = c.undo[:last]
	}
	return nil
}

// write makes the working copy the original but for files.
func (c *Config) write(files map[string]content) error {
	if err := c.Restore(); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		next := files[path]
		undo, mode := func() error { return remove(path) }, fs.FileMode(0o644)
		if next.original != nil {
			undo, mode = next.original.restore, next.original.mode
		}
		c.undo = append(c.undo, undo)
		if err := replace(path, next.data, mode); err != nil {
			return fmt.Errorf("bumping versions in the working copy: %w", err)
		}
	}
	return nil
}

func (f *file) restore() error {
	if f.link == "" {
		return replace(f.path, f.original, f.mode)
	}
	if err := remove(f.path); err != nil {
		return err
	}
	return os.Symlink(f.link, f.path)
}

// replace makes a new file, so that it writes through no link, symbolic or hard.
func replace(path string, data []byte, mode fs.FileMode) error {
	if err := remove(path); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
