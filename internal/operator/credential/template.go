package credential

import (
	"errors"
	"fmt"
	"strings"
	"text/template/parse"
)

// treeName is what the parser puts before a line's number in its errors.
const treeName = "at line"

const syntaxHelp = `write {{ .key }} or {{ index . "some-key" }}, and pipe it to urlEscape, base64 or json`

var errNotAllowed = errors.New("only keys and three functions are allowed: " + syntaxHelp)

// part is a piece of a template: plain text, or a key's value passed through functions in order.
// A template can say nothing else, so none can loop or branch on a value.
type part struct {
	text      string
	isValue   bool
	key       string
	functions []function
}

// compile parses a template. It sees no value, so its errors hold none.
func compile(text string) ([]part, error) {
	tree, trees := parse.New(treeName), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		message := strings.ReplaceAll(strings.TrimPrefix(err.Error(), "template: "), treeName+":", "line ")
		return nil, fmt.Errorf("%s: %s", message, syntaxHelp)
	}
	if len(trees) != 1 || trees[treeName] != tree {
		return nil, fmt.Errorf("it has a define or a block, but %w", errNotAllowed)
	}
	var parts []part
	for _, node := range tree.Root.Nodes {
		next, err := compileNode(node)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:node.Position()], "\n"), err)
		}
		parts = append(parts, next)
	}
	return parts, nil
}

func compileNode(node parse.Node) (part, error) {
	switch node := node.(type) {
	case *parse.TextNode:
		return part{text: string(node.Text)}, nil
	case *parse.ActionNode:
		return compileOperand(node.Pipe)
	default:
		return part{}, errNotAllowed
	}
}

// compileOperand takes a field or a pipeline.
func compileOperand(node parse.Node) (part, error) {
	switch node := node.(type) {
	case *parse.FieldNode:
		key := strings.Join(node.Ident, ".")
		if len(node.Ident) > 1 {
			return part{}, fmt.Errorf("a key has no fields: write {{ index . %q }} for one with a dot in its name", key)
		}
		return part{isValue: true, key: key}, nil
	case *parse.PipeNode:
		if len(node.Decl) > 0 || len(node.Cmds) == 0 {
			return part{}, errNotAllowed
		}
		value, err := compileCommand(node.Cmds[0].Args)
		if err != nil {
			return part{}, err
		}
		for _, command := range node.Cmds[1:] {
			apply, known := functions[identifier(command.Args[0])]
			if !known || len(command.Args) > 1 {
				return part{}, errNotAllowed
			}
			value.functions = append(value.functions, apply)
		}
		return value, nil
	default:
		return part{}, errNotAllowed
	}
}

// compileCommand takes the start of a pipeline: an operand, a function of one, or index . "key".
func compileCommand(words []parse.Node) (part, error) {
	name := identifier(words[0])
	switch {
	case len(words) == 1:
		return compileOperand(words[0])
	case len(words) == 2 && functions[name] != nil:
		value, err := compileOperand(words[1])
		value.functions = append(value.functions, functions[name])
		return value, err
	case len(words) == 3 && name == "index" && words[1].Type() == parse.NodeDot:
		if key, isLiteral := words[2].(*parse.StringNode); isLiteral {
			return part{isValue: true, key: key.Text}, nil
		}
	}
	return part{}, errNotAllowed
}

func identifier(node parse.Node) string {
	if name, isName := node.(*parse.IdentifierNode); isName {
		return name.Ident
	}
	return ""
}
