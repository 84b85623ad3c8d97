package view

import (
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/text"
)

// Tree is how secrets flow through Workspaces, and how those depend on each other.
type Tree struct {
	Workspaces []Branch `json:"workspaces"`
}

// Branch is one Workspace of a Tree.
type Branch struct {
	Summary `json:",inline"`

	Secrets   []Secret `json:"secrets"`
	DependsOn []Link   `json:"dependsOn"`
	NeededBy  []Link   `json:"neededBy"`
}

// Link is the other end of a dependency.
type Link struct {
	Name string `json:"name"`
	// Workspace is nil if it does not exist.
	Workspace *Summary `json:"workspace,omitempty"`
	// Outputs maps the dependant's variables to the outputs that they read.
	Outputs map[string]string `json:"outputs,omitempty"`
}

// NewTree has a branch for the named Workspace, or for each if the name is empty.
func NewTree(name string, workspaces []v1alpha1.Workspace, rotations []v1alpha1.SecretRotation) Tree {
	branches, index := make([]Branch, len(workspaces)), map[[2]string]*Branch{}
	for i := range workspaces {
		ws := &workspaces[i]
		branches[i] = Branch{Summary: NewSummary(ws), Secrets: Secrets(ws, rotations), DependsOn: links(ws.Spec), NeededBy: []Link{}}
		index[[2]string{ws.Namespace, ws.Name}] = &branches[i]
	}
	for _, branch := range branches {
		for i, link := range branch.DependsOn {
			if other := index[[2]string{branch.Namespace, link.Name}]; other != nil {
				branch.DependsOn[i].Workspace = new(other.Summary)
				other.NeededBy = append(other.NeededBy, Link{Name: branch.Name, Workspace: new(branch.Summary), Outputs: link.Outputs})
			}
		}
	}
	return Tree{Workspaces: slices.DeleteFunc(branches, func(b Branch) bool { return name != "" && b.Name != name })}
}

func links(spec v1alpha1.WorkspaceSpec) []Link {
	found := []Link{}
	to := func(name string) Link {
		if at := slices.IndexFunc(found, func(l Link) bool { return l.Name == name }); at >= 0 {
			return found[at]
		}
		found = append(found, Link{Name: name, Outputs: map[string]string{}})
		return found[len(found)-1]
	}
	for _, ref := range spec.DependsOn {
		to(ref.Name)
	}
	for _, v := range spec.Vars {
		if v.ValueFrom != nil && v.ValueFrom.WorkspaceOutput != nil {
			to(v.ValueFrom.WorkspaceOutput.Name).Outputs[v.Name] = v.ValueFrom.WorkspaceOutput.Output
		}
	}
	return found
}

type node struct {
	label    string
	children []*node
}

// child finds or adds the child with a label, so that variables that read one key hang from one Secret.
func (n *node) child(label string) *node {
	if at := slices.IndexFunc(n.children, func(c *node) bool { return c.label == label }); at >= 0 {
		return n.children[at]
	}
	n.children = append(n.children, &node{label: label})
	return n.children[len(n.children)-1]
}

func (n *node) draw(indent string) string {
	out := n.label + "\n"
	for i, child := range n.children {
		fork, stem := "├── ", "│   "
		if i == len(n.children)-1 {
			fork, stem = "└── ", "    "
		}
		out += indent + fork + child.draw(indent+stem)
	}
	return out
}

// Draw is a tree for each Workspace.
func (t Tree) Draw(style text.Style) string {
	var drawn []string
	for _, branch := range t.Workspaces {
		root := &node{label: style.Bold("Workspace "+cell(branch.Namespace+"/"+branch.Name)) + "  " + branch.health(style)}
		for _, secret := range branch.Secrets {
			secret.hang(root, style)
		}
		for _, link := range branch.DependsOn {
			link.hang(root, "depends on", style)
		}
		for _, link := range branch.NeededBy {
			link.hang(root, "needed by", style)
		}
		drawn = append(drawn, root.draw(""))
	}
	return strings.Join(drawn, "\n")
}

func (s Secret) hang(parent *node, style text.Style) {
	var rotators string
	for _, schedule := range s.RotatedBy {
		rotators += "  " + style.Faint("rotated by "+cell(schedule.Name))
		if schedule.Suspended {
			rotators += " " + style.Warn("(suspended)")
		}
	}
	label := cell(s.Source)
	if s.Version > 0 || s.PendingVersion > 0 {
		label += "  version " + s.version(style)
	}
	if from := s.from(); from != "" {
		parent = parent.child(from + rotators)
	} else {
		label += rotators
	}
	source := parent.child(label)
	for _, line := range s.sinkLines(style, len(s.Sinks)) {
		source.child(line)
	}
	for _, address := range s.PassedOver {
		source.child(style.Faint(cell(address) + " keeps an earlier value"))
	}
	if len(s.Unwatched) > 0 {
		source.child(style.Warn("cannot notice a change in " + cell(strings.Join(s.Unwatched, ", "))))
	}
	if s.Doubt != "" {
		source.child(style.Warn(cell(s.Doubt)))
	}
	if s.Problem != "" {
		source.child(style.Bad("cannot reach " + cell(s.Problem)))
	}
}

func (l Link) hang(parent *node, relation string, style text.Style) {
	health := style.Bad("does not exist")
	if l.Workspace != nil {
		health = l.Workspace.health(style)
	}
	other := parent.child(relation + " Workspace " + cell(l.Name) + "  " + health)
	for variable, output := range l.Outputs {
		other.child(cell("output." + output + " → var." + variable))
	}
	slices.SortFunc(other.children, func(a, b *node) int { return strings.Compare(a.label, b.label) })
}
