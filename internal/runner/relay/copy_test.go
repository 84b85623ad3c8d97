//go:build integration

package relay_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/relay"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
	"github.com/silken-operator/silken/test/probe"
)

const requireProbe = `
terraform {
  required_providers {
    probe = { source = "silken.test/silken/probe" }
  }
}
`

// workingCopy is an initialised module with local state, and a probe server of its own.
type workingCopy struct {
	*gomega.WithT
	t      *testing.T
	server *probe.Server
	// base is the session as init left it.
	base      tofu.Session
	providers map[string]tofu.Provider
	// kept is what the last relay learned.
	kept []byte
	// size is what the relay is told of the module's.
	size int

	mu     sync.Mutex
	opened []string
}

func newWorkingCopy(t *testing.T, engineName, mainTF string, env ...string) *workingCopy {
	t.Helper()
	w := &workingCopy{WithT: gomega.NewWithT(t), t: t, server: probe.Start(t, "127.0.0.1"), size: len(mainTF)}
	engine, err := tofu.Find(t.Context(), &v1alpha1.Engine{Name: engineName}, "")
	w.Expect(err).To(gomega.Succeed())
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GOGC=") })
	w.base = tofu.Session{
		Engine: engine, Dir: t.TempDir(), Grace: time.Minute, Log: io.Discard,
		Env: slices.Concat(inherited, []string{"PROBE_ENDPOINT=" + w.server.URL, "PGSSLMODE=disable", "CHECKPOINT_DISABLE=1"}, env),
	}
	w.write(mainTF)
	w.Expect(w.base.Init(t.Context(), t.TempDir())).To(gomega.Succeed())
	w.providers, err = w.base.Providers(filepath.Join(w.base.Dir, ".terraform"))
	w.Expect(err).To(gomega.Succeed())
	return w
}

func (w *workingCopy) write(mainTF string) {
	w.Expect(os.WriteFile(filepath.Join(w.base.Dir, "main.tf"), []byte(mainTF), 0o600)).To(gomega.Succeed())
}

func (w *workingCopy) state() *state.State {
	raw, _ := os.ReadFile(filepath.Join(w.base.Dir, "terraform.tfstate"))
	found, err := state.Parse(raw)
	w.Expect(err).To(gomega.Succeed())
	return found
}

// direct starts a Run in which the engine runs the providers itself.
func (w *workingCopy) direct() *tofu.Session {
	session := w.session()
	w.Expect(session.Override(w.providers)).To(gomega.Succeed())
	return session
}

func (w *workingCopy) session() *tofu.Session {
	// The name of a test's own directory is too long for a socket.
	dir, err := os.MkdirTemp("", "relay")
	w.Expect(err).To(gomega.Succeed())
	w.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	session := w.base
	session.Env, session.PlanDir = append(slices.Clone(session.Env), "TMPDIR="+dir), dir
	return &session
}

// relayed starts a Run with the relay, fast or not. end ends it, and keeps what it learned.
func (w *workingCopy) relayed(fast bool) (_ *tofu.Session, _ *relay.Relay, end func()) {
	session := w.session()
	options := relay.Options{Dir: session.PlanDir, ModuleSize: w.size, Opened: func(values ...secret.Value) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, value := range values {
			w.opened = append(w.opened, value.Reveal())
		}
	}}
	if fast {
		config, err := module.Load(session.Dir, "", session.Engine.Name)
		w.Expect(err).To(gomega.Succeed())
		options.Schemas = relay.OpenSchemas(w.kept, "scope", w.providers, slices.Concat(config.Types(), w.state().Types))
	}
	through, err := relay.Attach(session, w.providers, options)
	w.Expect(err).To(gomega.Succeed())
	end = sync.OnceFunc(func() {
		through.Close()
		if learned := options.Schemas.Encode(); learned != nil {
			w.kept = learned
		}
	})
	w.t.Cleanup(end)
	return session, through, end
}

// learn does a Run that only plans, so that the next is served from what it kept.
func (w *workingCopy) learn() {
	w.t.Helper()
	session, _, end := w.relayed(true)
	defer end()
	w.Expect(session.Plan(w.t.Context(), tofu.Scope{}, "learning")).To(gomega.Succeed())
}
