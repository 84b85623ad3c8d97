//go:build integration

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/checkout"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/rotation"
)

// tenfoldLimit is how many times as long ten times the module may take. Quadratic growth would make it 100.
const tenfoldLimit = 20

// shape is a way for a module to be large.
type shape struct {
	what  string
	usual int
	// write returns the files of a module of size n, which has n pairs of source and sink.
	write func(n int) map[string]string
}

var shapes = []shape{
	{"secrets that meet in one sink", 200, secretsInOneSink},
	{"sinks of one secret", 1000, sinksOfOneSecret},
	{"module calls, in trees that double", 7 * callsInTree, doublingCalls},
}

const secretVariable = "variable \"x\" { ephemeral = true }\n"

func sinkBlock(name, meta, value string) string {
	return fmt.Sprintf("resource \"probe_secret\" %q {\n%s\nvalue_wo = %s\nvalue_wo_version = 1\n}\n", name, meta, value)
}

// repeated joins the texts for 0 to n-1.
func repeated(n int, text func(i int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(text(i))
	}
	return all.String()
}

func secretsInOneSink(n int) map[string]string {
	return map[string]string{"main.tf": repeated(n, func(i int) string { return fmt.Sprintf("variable \"v%d\" { ephemeral = true }\n", i) }) +
		"locals {\nm = {\n" + repeated(n, func(i int) string { return fmt.Sprintf("k%d = var.v%[1]d\n", i) }) + "}\n}\n" +
		sinkBlock("s", "for_each = toset(["+repeated(n, func(i int) string { return fmt.Sprintf(`"k%d",`, i) })+"])", "local.m[each.key]")}
}

func sinksOfOneSecret(n int) map[string]string {
	return map[string]string{"main.tf": secretVariable + repeated(n, func(i int) string { return sinkBlock(fmt.Sprint("s", i), "", "var.x") })}
}

// A tree is modules that each have a sink and, but for the last, call the next twice.
const (
	treeDepth   = 7
	callsInTree = 1<<treeDepth - 1
)

func doublingCalls(n int) map[string]string {
	calls := func(times int, source string) string {
		return repeated(times, func(i int) string { return fmt.Sprintf("module \"m%d\" {\nsource = %q\nx = var.x\n}\n", i, source) })
	}
	files := map[string]string{"main.tf": secretVariable + calls(n/callsInTree, "./1")}
	for level := 1; level <= treeDepth; level++ {
		text := secretVariable + sinkBlock("s", "", "var.x")
		if level < treeDepth {
			text += calls(2, fmt.Sprint("../", level+1))
		}
		files[fmt.Sprint(level, "/main.tf")] = text
	}
	return files
}

// tracing measures how the work on a module grows with it. It runs no engine and uses no cluster.
func tracing(ctx context.Context, size sizes, results *table) error {
	// The Makefile's GOGC would speed this up, as a person's shell does not.
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for _, s := range shapes {
		log.Printf("tracing %s", s.what)
		results.heading("Tracing %s, in CPU time", s.what)
		for _, w := range []work{{"check", checkModule}, {"A Run", traceAndRewrite}} {
			usual, err := w.measure(ctx, s, s.usual, size.repetitions)
			if err != nil {
				return err
			}
			tenfold, err := w.measure(ctx, s, 10*s.usual, size.repetitions)
			if err != nil {
				return err
			}
			results.note(fmt.Sprintf("%s, with %d", w.name, s.usual), usual)
			results.ratio(fmt.Sprintf("%s, with %d", w.name, 10*s.usual), tenfold, usual, tenfoldLimit)
		}
	}
	return nil
}

// work is something done with a module. do returns how many pairs of source and sink it found.
type work struct {
	name string
	do   func(dir string) (int, error)
}

func (w work) measure(ctx context.Context, s shape, n, repetitions int) (times samples, err error) {
	dir, err := os.MkdirTemp("", "silken-tracing")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for name, text := range s.write(n) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return nil, err
		}
	}
	for range max(1, repetitions) {
		runtime.GC()
		before := cpuTime()
		found, err := w.do(dir)
		times = append(times, cpuTime()-before)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if found != n {
			return nil, fmt.Errorf("%s found %d sinks among %d %s", w.name, found, n, s.what)
		}
	}
	return times, nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func checkModule(dir string) (found int, _ error) {
	report, err := checkout.Check(dir, v1alpha1.Configuration{})
	if err != nil {
		return 0, err
	}
	if len(report.Problems) > 0 {
		return 0, errors.New(report.Problems[0].Message)
	}
	for _, source := range report.Sources {
		found += len(source.Sinks)
	}
	return found, nil
}

// traceAndRewrite does with a module what a Run does when every source has changed.
func traceAndRewrite(dir string) (found int, _ error) {
	config, err := module.Load(dir, "", "tofu")
	if err != nil {
		return 0, err
	}
	sources, counts := sinks.Trace(config, &v1alpha1.Configuration{}), map[string]int64{}
	code := config.Given(nil)
	code.Doubts(sources)
	router := rotation.NewRouter(code, secret.Key{})
	for _, source := range sources {
		router.Routes(source.Sinks)
		counts[source.Name], found = 1, found+len(source.Sinks)
	}
	return found, errors.Join(config.AssertUnset(sources, counts, nil), config.Restore())
}
