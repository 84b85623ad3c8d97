// Package cli is the kubectl plugin. Each command has a file that reads and writes; package view draws the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/silken-operator/silken/internal/core/text"
)

// completer is the program that kubectl runs to complete this plugin's arguments. A link of that name is enough.
const completer = "kubectl_complete-silken"

// app is what all commands share: the streams and kubectl's flags.
type app struct {
	genericiooptions.IOStreams
	kube *genericclioptions.ConfigFlags
	// connected, unless it is nil, takes the place of those flags.
	connected *cluster
}

// Main runs a command line, whose first word is the program's name, and returns the exit code.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	a := &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true)}
	root := a.rootCommand()
	words := append([]string{}, args[1:]...)
	if filepath.Base(args[0]) == completer {
		words = append([]string{cobra.ShellCompRequestCmd}, words...)
	}
	root.SetArgs(words)

	// Cobra has no type for a mistake on the command line, but it finds them all before it runs a command.
	started := false
	for _, command := range root.Commands() {
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			started = true
			if command.GroupID == onThisMachine {
				return unlessInterrupted(command.Context(), func() error { return run(command, args) })
			}
			return run(command, args)
		}
	}
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(a.ErrOut)
		return exitInterrupted
	case !started:
		err = exit(exitUsage, "%w\nSee '%s --help'.", err, command.CommandPath())
	}
	return a.report(err)
}

// onThisMachine is the group of the commands that read files and compute, which no context can stop.
const onThisMachine = "Work with a module on this machine:"

// unlessInterrupted leaves the work behind at Ctrl-C, for the process to end.
func unlessInterrupted(ctx context.Context, work func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// report prints an error, and returns its exit code.
func (a *app) report(err error) int {
	code, label := exitError, styleOf(a.ErrOut).Bad("error:")
	if coded, ok := errors.AsType[*codedError](err); ok {
		code = coded.code
	}
	if code == exitHeld {
		label = styleOf(a.ErrOut).Warn("held:")
	}
	fmt.Fprintln(a.ErrOut, label, text.Block(err.Error()))
	return code
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-silken",
		Short:         "Inspect and operate Silken's OpenTofu Workspaces",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl silken"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	a.kube.AddFlags(root.PersistentFlags())
	cobra.CheckErr(errors.Join(
		root.RegisterFlagCompletionFunc("namespace", a.completeNamespaces), root.RegisterFlagCompletionFunc("context", a.completeContexts)))
	// kubectl's twenty flags would bury each command's own.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		"  Those of kubectl, such as --namespace and --context. 'kubectl silken --help' lists them.", 1))

	addGroup(root, "Look:", a.statusCommand(), a.treeCommand(), a.planCommand(), a.logsCommand(), a.historyCommand(), a.auditCommand(), a.uiCommand())
	addGroup(root, "Operate:", a.runCommand(), a.approveCommand(), a.rotateCommand(), a.verifyCommand(), a.cancelCommand(), a.suspendCommand(), a.resumeCommand())
	addGroup(root, "Recover:", a.rollbackCommand(), a.rewriteCommand(), a.unlockCommand(), a.acknowledgeCommand())
	root.AddCommand(a.versionCommand())
	addGroup(root, onThisMachine, a.checkCommand(), a.initCommand(), a.exportCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// The exit codes other than 0. Scripts depend on them, and docs/cli.md lists them.
const (
	// exitError is for a command that could not do its work. Any plain error gives it.
	exitError = 1
	// exitUsage is for a mistake on the command line.
	exitUsage = 2
	// exitFailed is for a command that did its work and has bad news: a failed run, or a finding.
	exitFailed = 3
	// exitHeld is for a plan that waits for an approval or a window.
	exitHeld = 4
	// exitTimeout is for a wait that outlasted --timeout.
	exitTimeout = 5
	// exitInterrupted is what shells report for Ctrl-C.
	exitInterrupted = 130
)

type codedError struct {
	error
	code int
}

// exit is fmt.Errorf with an exit code.
func exit(code int, format string, args ...any) error {
	return &codedError{error: fmt.Errorf(format, args...), code: code}
}
