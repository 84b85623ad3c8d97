package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/internal/core/text"
)

const (
	formatJSON = "json"
	formatYAML = "yaml"
)

// format is the -o flag. It is empty for the output that people read.
type format struct {
	name    string
	allowed []string
}

// addFormat gives a command -o json|yaml, and any further formats that it draws itself.
func addFormat(command *cobra.Command, further ...string) *format {
	f := &format{allowed: append([]string{formatJSON, formatYAML}, further...)}
	command.Flags().VarP(f, "output", "o", "Output format: "+strings.Join(f.allowed, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "string" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	f.name = name
	return nil
}

// print writes a result as JSON or YAML if -o asks for that, and otherwise as draw renders it.
func (a *app) print(f *format, result any, draw func(text.Style) string) error {
	var out []byte
	var err error
	switch f.name {
	case formatJSON:
		out, err = json.MarshalIndent(result, "", "    ")
		out = []byte(text.JSON(string(out)) + "\n")
	case formatYAML:
		out, err = yaml.Marshal(result)
	default:
		out = []byte(draw(styleOf(a.Out)))
	}
	if err != nil {
		return err
	}
	_, err = a.Out.Write(out)
	return err
}

func styleOf(stream io.Writer) text.Style {
	return text.Style{Colour: isTerminal(stream) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func isTerminal[S any](stream S) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
