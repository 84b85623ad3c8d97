package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// LoadCheckout is Load for a person's directory, in which init may never have run. It follows local calls, and
// others if they are installed; Unfollowed lists the rest. It passes over the files that an export wrote.
// given has the root variables that are set, from which a source may be built.
func LoadCheckout(dir, dataDir, engine string, given map[string]cty.Value) (*Config, error) {
	return (&loader{engine: engine, checkout: true, given: constants{given: given, memo: map[string]cty.Value{}}}).read(dir, dataDir)
}

// Unfollowed is a module call whose code is not on this machine.
type Unfollowed struct {
	// Address is module.a.module.b.
	Address string
	// Sources are the ephemeral sources that its arguments carry.
	Sources  []string
	Position Position
}

// Unfollowed lists the calls that LoadCheckout could not read.
func (c *Config) Unfollowed() (calls []Unfollowed) {
	for _, absent := range c.absent {
		calls = append(calls, Unfollowed{
			Address: strings.TrimSuffix(absent.prefix, "."), Position: absent.block.position,
			Sources: absent.parent.scopeOf(absent.block).sources(absent.block.arguments).list(),
		})
	}
	return calls
}

// Misfit is a called module's variable that is given an ephemeral value and is not declared to take one.
type Misfit struct {
	// Address is module.a.var.x.
	Address  string
	Sources  []string
	Position Position
}

// Misfits lists those that the engine is certain to refuse.
func (c *Config) Misfits() (misfits []Misfit) {
	for _, call := range c.calls[1:] {
		for _, name := range slices.Sorted(maps.Keys(call.dir.variables)) {
			if declared, v := call.dir.variables[name], call.variable(name); !declared.Ephemeral && v.fed() && !v.vague {
				misfits = append(misfits, Misfit{call.prefix + "var." + name, slices.Clone(v.all.list()), declared.Position})
			}
		}
	}
	return misfits
}

// Root is the root module.
func (c *Config) Root() *Root {
	return &Root{Variables: c.calls[0].dir.variables, dir: c.calls[0].dir}
}

// Sensitive reports whether a root variable is declared so.
func (c *Config) Sensitive(variable string) bool {
	return c.calls[0].dir.settings[variable].text("sensitive") == "true"
}

// Directories are the real paths of the root module, which comes first, and of all that it calls.
func (c *Config) Directories() (paths []string) {
	listed := map[*directory]bool{}
	for _, call := range c.calls {
		if !listed[call.dir] {
			paths, listed[call.dir] = append(paths, call.dir.path), true
		}
	}
	return paths
}

// Files are the paths of the configuration files in those directories.
func (c *Config) Files() []string {
	paths := map[string]bool{}
	for _, call := range c.calls {
		for _, f := range call.dir.files {
			paths[f.path] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}
