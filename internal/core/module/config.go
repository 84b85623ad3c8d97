// Package module reads an OpenTofu configuration, traces each ephemeral source to the write-only
// attributes that it feeds, and bumps their version companions in a throwaway working copy.
//
// It runs no engine and needs no provider schema. It rejects only what it cannot read: whether a
// configuration is valid is for the engine to say.
package module

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Config is a root module and all that it calls. It is not safe for concurrent use.
type Config struct {
	calls   []*call           // the root first
	readers map[string]reader // by the name of the source
	wirings junctions
	stores  map[place][]*wiring // by the ephemeral block that reads them back
	undo    []func() error
	absent  []*call // those that LoadCheckout could not follow
	// selecting and triggered keep the answers of Selects and TriggeredBy, by variable.
	selecting map[sinkKey]map[string]bool
	triggered map[string][]string
}

func newConfig(calls []*call, readers map[string]reader) *Config {
	return &Config{calls: calls, readers: readers, stores: map[place][]*wiring{}, selecting: map[sinkKey]map[string]bool{}}
}

// maxCalls is the most module calls that a configuration may have. A module block counts once for each call of the
// module that holds it, so a few modules that each call the next twice would otherwise make millions.
const maxCalls = 10_000

var errTooManyCalls = fmt.Errorf("the configuration makes more than %d module calls, counting those of a module each time it is called: "+
	"replace repeated module blocks with one that has for_each, or split it into several Workspaces", maxCalls)

// call is one use of a directory. The instances that count or for_each make of it are one call.
type call struct {
	prefix   string // "" for the root, else "module.a.module.b."
	name     string
	dir      *directory
	parent   *call
	block    *object // in the parent's directory
	children map[string]*call
	values   map[string]value // by reference, such as local.x
}

// Load reads the module in dir and those that init installed for it. dataDir is TF_DATA_DIR: as
// for the engine, it is relative to dir and defaults to .terraform. engine is "tofu" or "terraform".
func Load(dir, dataDir, engine string) (*Config, error) {
	return (&loader{engine: engine}).read(dir, dataDir)
}

func (l *loader) read(dir, dataDir string) (*Config, error) {
	root, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	installed, err := readManifest(resolve(root, cmp.Or(dataDir, ".terraform")))
	if err != nil {
		return nil, err
	}
	l.root, l.installed, l.directories = root, installed, map[string]*directory{}
	if err := l.loadAll(); err != nil {
		return nil, err
	}
	if len(l.calls[0].dir.files) == 0 {
		return nil, noFiles(l.engine)
	}
	return l.Config, nil
}

// Size is the bytes of code, with a module's counted each time it is called.
func (c *Config) Size() (size int) {
	for _, call := range c.calls {
		for _, f := range call.dir.files {
			size += len(f.original)
		}
	}
	return size
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readManifest returns the directory of each installed call by its key, such as "a.b".
func readManifest(dataDir string) (map[string]string, error) {
	path := filepath.Join(dataDir, "modules", "modules.json")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var manifest struct{ Modules []struct{ Key, Dir string } }
	if len(data) > 0 {
		if err := json.Unmarshal(data, &manifest); err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
	}
	installed := map[string]string{}
	for _, m := range manifest.Modules {
		installed[m.Key] = m.Dir
	}
	return installed, nil
}

type loader struct {
	*Config
	root        string
	engine      string
	installed   map[string]string
	directories map[string]*directory // by real path, so that two links to one directory share its edits
	realPaths   map[string]string
	// checkout is true for a person's directory, where init may be stale or never have run.
	checkout bool
	// given has the root variables that a checkout's sources may be built from.
	given constants
}

var errNotInstalled = errors.New("the module is not installed: run init first")

func (l *loader) loadAll() error {
	l.Config, l.realPaths = newConfig(nil, map[string]reader{}), map[string]string{}
	return l.load(&call{}, "", l.root)
}

func (l *loader) load(c *call, key, path string) (err error) {
	if c.dir, err = l.directory(path); err != nil {
		return err
	}
	c.children, c.values = map[string]*call{}, map[string]value{}
	l.calls = append(l.calls, c)
	for name, block := range c.dir.ephemerals {
		resourceType, _, _ := strings.Cut(name, ".")
		l.readers[c.prefix+block.name] = reader{place{c, block}, resourceType}
	}
	for _, name := range slices.Sorted(maps.Keys(c.dir.modules)) {
		if len(l.calls)+len(l.absent) > maxCalls { // The root is among them, and this call is not yet.
			return fmt.Errorf("%s: %w", c.dir.modules[name].position, errTooManyCalls)
		}
		child := &call{prefix: c.prefix + "module." + name + ".", name: name, parent: c, block: c.dir.modules[name]}
		childKey := strings.TrimPrefix(key+"."+name, ".")
		childPath, err := l.locate(child, childKey)
		if l.checkout && errors.Is(err, errNotInstalled) {
			l.absent = append(l.absent, child)
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %smodule.%s: %w", child.block.position, c.prefix, name, err)
		}
		c.children[name] = child
		if err := l.load(child, childKey, childPath); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) directory(path string) (*directory, error) {
	if d, ok := l.directories[path]; ok {
		return d, nil
	}
	d, err := readDirectory(l.root, path, l.engine, l.checkout)
	if err != nil {
		return nil, err
	}
	for _, f := range d.files {
		if strings.HasPrefix(filepath.Base(f.path), callVariable) {
			return nil, fmt.Errorf("%s: file names that start with %s are reserved: rename the file", f.name, callVariable)
		}
	}
	if v, taken := d.variables[callVariable]; taken {
		return nil, fmt.Errorf("%s: the name %s is reserved: rename the variable", v.Position, callVariable)
	}
	l.directories[path] = d
	return d, nil
}

func (l *loader) locate(child *call, key string) (string, error) {
	source := child.block.meta.text("source")
	if it := child.block.meta.argument("source"); source == "" && it != nil && l.given.memo != nil {
		source, _ = textOf(l.given.eval(child.parent, it.expr))
	}
	local := strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
	path, installed := l.installed[key]
	switch {
	case local && (!installed || l.checkout):
		path = filepath.Join(child.parent.dir.path, source)
	case !installed:
		return "", errNotInstalled
	}
	path, err := l.realPath(resolve(l.root, path))
	if l.checkout && errors.Is(err, fs.ErrNotExist) {
		if local {
			return "", fmt.Errorf("there is no directory %s: correct the source", source)
		}
		return "", errNotInstalled
	}
	if err != nil {
		return "", err
	}
	for c := child.parent; c != nil; c = c.parent {
		if c.dir.path == path {
			return "", errors.New("the module calls itself: check its source")
		}
	}
	return path, nil
}

func (l *loader) realPath(path string) (_ string, err error) {
	if l.realPaths[path] == "" {
		l.realPaths[path], err = realPath(path)
	}
	return l.realPaths[path], err
}

// Code is the author's text of every file of every module called, for telling one configuration from another.
func (c *Config) Code() string {
	var code strings.Builder
	for _, call := range c.calls {
		for _, f := range call.dir.files {
			fmt.Fprintf(&code, "%s%s %d\n%s", call.prefix, filepath.Base(f.path), len(f.original), f.original)
		}
	}
	return code.String()
}
