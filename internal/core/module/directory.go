package module

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/internal/core/module/exported"
)

// Variable is an input variable.
type Variable struct {
	Name      string
	Ephemeral bool
	// Type is cty.DynamicPseudoType for "any" or none. It keeps optional attributes.
	Type cty.Type
	// Typed says whether the variable has a type argument.
	Typed    bool
	Position Position
}

// Root is what can be known of a root module before init.
type Root struct {
	Variables map[string]Variable
	dir       *directory
}

// ReadRoot reads the module in dir and none that it calls, as the engine would: "tofu" or "terraform".
func ReadRoot(dir, engine string) (*Root, error) {
	root, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	d, err := readDirectory(root, root, engine, false)
	if err != nil {
		return nil, err
	}
	if len(d.files) == 0 {
		return nil, noFiles(engine)
	}
	return &Root{Variables: d.variables, dir: d}, nil
}

// Required reports whether a variable has no default.
func (r *Root) Required(variable string) bool { return r.dir.fallback(variable) == nil }

// CheckCalls refuses too many calls of local modules, before init spends its time on them.
// Any other fault is for init or Load to report.
func (r *Root) CheckCalls() error {
	local := &loader{engine: r.dir.engine, checkout: true, root: r.dir.path, directories: map[string]*directory{r.dir.path: r.dir}}
	if err := local.loadAll(); errors.Is(err, errTooManyCalls) {
		return err
	}
	return nil
}

func noFiles(engine string) error {
	if engine == terraform {
		return errors.New("the root module has no .tf or .tf.json file, and Terraform reads no .tofu file: check the source's path")
	}
	return errors.New("the root module has no .tf, .tofu, .tf.json or .tofu.json file: check the source's path")
}

func realPath(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// directory is the code of a module, with its override files merged in.
type directory struct {
	path       string
	engine     string
	files      []*file
	variables  map[string]Variable
	settings   map[string]body // by variable
	locals     map[string]*item
	outputs    map[string]*item
	modules    map[string]*object
	resources  map[string]*object // by type.name
	ephemerals map[string]*object // by type.name
	data       map[string]*object // by type.name
	awaited    map[string]*item   // depends_on, by output
	providers  []body
	// members and readings keep what routes have read of its expressions.
	members  map[*hclsyntax.ObjectConsExpr]map[string]hclsyntax.Expression
	readings map[hclsyntax.Expression]reading
}

// object is a module, resource, data or ephemeral block.
type object struct {
	name      string // as its module refers to it: module.m, T.N, data.T.N or ephemeral.T.N
	position  Position
	meta      body
	arguments body
	ignoreAll bool
	ignored   [][]string       // the paths in ignore_changes, without list indexes
	byName    map[string]*item // see argument
}

// argument is arguments.argument for a block that may have very many.
func (o *object) argument(name string) *item {
	if o.byName == nil {
		o.byName = map[string]*item{}
		for _, it := range slices.Backward(o.arguments) {
			if it.expr != nil {
				o.byName[it.name] = it
			}
		}
	}
	return o.byName[name]
}

var (
	moduleMeta   = []string{"count", "for_each", "depends_on", "lifecycle", "providers", "source", "version", "_"}
	resourceMeta = []string{"count", "for_each", "depends_on", "lifecycle", "provider", "provisioner", "connection", "_"}
)

func readDirectory(root, path, engine string, skipExported bool) (*directory, error) {
	names, err := configFiles(path, engine)
	if err != nil {
		return nil, err
	}
	d := &directory{
		path: path, engine: engine, variables: map[string]Variable{}, locals: map[string]*item{}, outputs: map[string]*item{},
		modules: map[string]*object{}, resources: map[string]*object{}, ephemerals: map[string]*object{}, settings: map[string]body{},
		data: map[string]*object{}, awaited: map[string]*item{},
		members: map[*hclsyntax.ObjectConsExpr]map[string]hclsyntax.Expression{}, readings: map[hclsyntax.Expression]reading{},
	}
	for _, name := range names {
		f, err := readFile(root, filepath.Join(path, name))
		if err != nil {
			return nil, err
		}
		if skipExported && exported.Is(f.original) {
			continue
		}
		d.files = append(d.files, f)
		declarations, err := f.parse()
		if err != nil {
			return nil, err
		}
		for _, declared := range declarations {
			if err := d.merge(declared); err != nil {
				return nil, err
			}
		}
	}
	return d, nil
}

// merge treats any repeated name as an override: the engine rejects the other kind.
func (d *directory) merge(declared declaration) error {
	name := strings.Join(declared.labels, ".")
	switch declared.kind {
	case "variable":
		return d.mergeVariable(name, declared)
	case "locals":
		for _, it := range declared.body {
			if it.expr != nil {
				d.locals[it.name] = it
			}
		}
	case "output":
		if it := declared.body.argument("value"); it != nil {
			d.outputs[name] = it
		}
		d.awaited[name] = cmp.Or(declared.body.argument("depends_on"), d.awaited[name])
	case "data":
		d.data[name] = mergeObject(d.data[name], declared, resourceMeta)
	case "provider":
		d.providers = append(d.providers, declared.body)
	case "module":
		d.modules[name] = mergeObject(d.modules[name], declared, moduleMeta)
	case "resource":
		d.resources[name] = mergeObject(d.resources[name], declared, resourceMeta)
	case "ephemeral":
		d.ephemerals[name] = mergeObject(d.ephemerals[name], declared, resourceMeta)
	}
	return nil
}

func (d *directory) mergeVariable(name string, declared declaration) error {
	v, seen := d.variables[name]
	if !seen {
		v = Variable{Name: name, Type: cty.DynamicPseudoType, Position: declared.position}
	}
	if it := declared.body.argument("ephemeral"); it != nil {
		text, _ := literal(it.expr)
		v.Ephemeral = text == "true" || text == "1"
		if !v.Ephemeral && text != "false" && text != "0" {
			return fmt.Errorf("%s: ephemeral must be true or false", it.position)
		}
	}
	if it := declared.body.argument("type"); it != nil {
		var diags hcl.Diagnostics
		if v.Type, diags = typeConstraint(unquoted(it.expr)); diags.HasErrors() {
			return it.file.firstError(diags)
		}
		v.Typed = true
	}
	d.variables[name], d.settings[name] = v, d.settings[name].overriddenBy(declared.body)
	return nil
}

// fallback is a variable's default, or nil.
func (d *directory) fallback(variable string) *item { return d.settings[variable].argument("default") }

func typeConstraint(expr hclsyntax.Expression) (cty.Type, hcl.Diagnostics) {
	// The engine still takes these two without an element type.
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil
	}
	ty, _, diags := typeexpr.TypeConstraintWithDefaults(expr)
	return ty, diags
}

func mergeObject(o *object, declared declaration, meta []string) *object {
	if o == nil {
		o = &object{name: strings.TrimPrefix(declared.kind+"."+strings.Join(declared.labels, "."), "resource."), position: declared.position}
	}
	b := declared.body
	// The "_" block holds arguments that are named like meta-arguments.
	o.arguments = o.arguments.overriddenBy(append(b.without(meta...), b.block("_")...))
	for _, name := range []string{"count", "for_each", "source", "depends_on"} {
		if it := b.argument(name); it != nil {
			o.meta = o.meta.overriddenBy(body{it})
		}
	}
	for _, name := range []string{"enabled", "replace_triggered_by"} {
		if it := b.block("lifecycle").argument(name); it != nil {
			o.meta = o.meta.overriddenBy(body{it})
		}
	}
	if it := b.block("lifecycle").argument("ignore_changes"); it != nil {
		o.mergeIgnoreChanges(it.expr)
	}
	return o
}

// mergeIgnoreChanges follows the engine: an override can neither empty the list nor undo "all".
func (o *object) mergeIgnoreChanges(expr hclsyntax.Expression) {
	if hcl.ExprAsKeyword(unquoted(expr)) == "all" {
		o.ignoreAll = true
	}
	list, ok := expr.(*hclsyntax.TupleConsExpr)
	if !ok || len(list.Exprs) == 0 {
		return
	}
	o.ignored = nil
	for _, element := range list.Exprs {
		traversal, diags := hcl.AbsTraversalForExpr(unquoted(element))
		if diags.HasErrors() {
			continue
		}
		var path []string
		for _, step := range traversal {
			if index, ok := step.(hcl.TraverseIndex); !ok || index.Key.Type() == cty.String {
				path = append(path, stepKey(step))
			}
		}
		o.ignored = append(o.ignored, path)
	}
}

func stepKey(step hcl.Traverser) string {
	switch s := step.(type) {
	case hcl.TraverseRoot:
		return s.Name
	case hcl.TraverseAttr:
		return s.Name
	case hcl.TraverseIndex:
		key, _ := textOf(s.Key)
		return key
	}
	return ""
}

// Backend is where a root module says that its state is kept.
type Backend struct {
	// Type is a backend block's label, "cloud" for a cloud block, or empty if there is neither.
	Type     string
	Position Position
}

var (
	settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "terraform"}}}
	backendSchema  = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"}}}
)

// BackendOverrideSuffix ends the name of the file with which a Run replaces the module's backend.
const BackendOverrideSuffix = "_silken_backend_override.tf"

// Remote reports whether the backend keeps state anywhere but where the engine runs.
func (b Backend) Remote() bool { return b.Type != "" && b.Type != "local" && b.Type != "inmem" }

// Backend returns the author's last backend or cloud block, since one in an override file replaces either kind.
func (r *Root) Backend() (found Backend, err error) {
	for _, f := range r.dir.files {
		if strings.HasSuffix(f.path, BackendOverrideSuffix) {
			continue
		}
		parsed, diags := f.parseWhole()
		if diags.HasErrors() {
			return Backend{}, f.firstError(diags)
		}
		top, _, diags := parsed.Body.PartialContent(settingsSchema)
		for _, settings := range top.Blocks {
			content, _, more := settings.Body.PartialContent(backendSchema)
			diags = diags.Extend(more)
			for _, block := range content.Blocks {
				found = Backend{Type: block.Type, Position: f.position(block.DefRange)}
				if len(block.Labels) > 0 {
					found.Type = block.Labels[0]
				}
			}
		}
		if diags.HasErrors() {
			return Backend{}, f.firstError(diags)
		}
	}
	return found, nil
}

func (f *file) parseWhole() (*hcl.File, hcl.Diagnostics) {
	if f.isJSON() {
		return hcljson.Parse(f.text(), f.name)
	}
	return hclsyntax.ParseConfig(f.text(), f.name, hcl.InitialPos)
}

// StaticAddress drops the instance keys from an address: module.m["a.b"].x.y[0] gives module.m.x.y.
func StaticAddress(instance string) (string, error) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(instance), "", hcl.InitialPos)
	if diags.HasErrors() {
		return "", fmt.Errorf("%q is not an address: %s", instance, diags[0].Summary)
	}
	var names []string
	for _, step := range traversal {
		if _, isKey := step.(hcl.TraverseIndex); !isKey {
			names = append(names, stepKey(step))
		}
	}
	return strings.Join(names, "."), nil
}
