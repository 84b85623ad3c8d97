package runner

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

// workdir is the pod's disk. A Run works in "work". "kept" has a copy of that as init left it, before anything
// was rewritten or any secret used, from which "work" is made afresh for the next Run.
type workdir struct {
	dir    string
	Engine tofu.Engine
	// The stamps of the inputs from which the engine was found, the source fetched and init run.
	Found, Fetched, Init string
}

func openWorkdir(dir string) *workdir {
	w := &workdir{dir: dir}
	stamps, _ := os.ReadFile(w.stamps())
	if json.Unmarshal(stamps, w) != nil {
		return &workdir{dir: dir}
	}
	return w
}

func (w *workdir) in(path ...string) string { return filepath.Join(w.dir, filepath.Join(path...)) }

func (w *workdir) source() string   { return w.in("work", "source") }
func (w *workdir) data() string     { return w.in("work", "data") }
func (w *workdir) artifact() string { return w.in("work", "artifact.tar.gz") }

// stamps describes "work". It is there only from the time that "work" is made from "kept" until a Run changes either.
func (w *workdir) stamps() string { return w.in("work", "stamps.json") }

func (w *workdir) engine(stamp string, find func(dir string) (tofu.Engine, error)) (_ tofu.Engine, err error) {
	if w.Found != stamp {
		if err := errors.Join(os.RemoveAll(w.in("kept")), os.RemoveAll(w.in("engine"))); err != nil {
			return w.Engine, err
		}
		w.Found, w.Init = stamp, ""
		w.Engine, err = find(w.in("engine"))
	}
	return w.Engine, err
}

func (w *workdir) fetch(stamp string, download func() error) error {
	if w.Fetched == stamp {
		return nil
	}
	w.Fetched, w.Init = stamp, ""
	if err := errors.Join(os.RemoveAll(w.in("kept")), os.RemoveAll(w.in("work")), os.MkdirAll(w.source(), 0o700)); err != nil {
		return err
	}
	return download()
}

func (w *workdir) initialize(stamp string, keep bool, run func(downloads string) error) error {
	if w.Init == stamp {
		return nil
	}
	w.Init = stamp
	downloads := w.in("work", "downloads")
	if err := errors.Join(os.RemoveAll(w.in("kept")), os.RemoveAll(w.data()), os.MkdirAll(downloads, 0o700)); err != nil {
		return err
	}
	if err := run(downloads); err != nil || !keep {
		return err
	}
	stamps, err := json.Marshal(w)
	if err == nil {
		err = errors.Join(os.RemoveAll(downloads), os.WriteFile(w.stamps(), stamps, 0o600), w.copy("work", "kept"))
	}
	if err != nil {
		// The next Run starts from nothing, as in a new pod.
		return os.RemoveAll(w.in("kept"))
	}
	return nil
}

// copy leaves the providers out. They are large, and no Run rewrites them.
func (w *workdir) copy(from, to string) error {
	providers := w.in(from, "data", "providers")
	if err := os.MkdirAll(providers, 0o700); err != nil {
		return err
	}
	if err := os.Rename(providers, w.in("providers")); err != nil {
		return err
	}
	return errors.Join(os.CopyFS(w.in(to), os.DirFS(w.in(from))), os.Rename(w.in("providers"), providers))
}

// reset replaces whatever a Run has done on the disk with the kept copy, or with nothing.
func (w *workdir) reset() error {
	_, err := os.Stat(w.in("kept"))
	kept, providers := err == nil, w.in("work", "data", "providers")
	if kept {
		if err := os.Rename(providers, w.in("providers")); err != nil {
			return err
		}
	}
	if err := empty(w.dir, func(name string) bool { return kept && slices.Contains([]string{"kept", "engine", "providers"}, name) }); err != nil || !kept {
		return err
	}
	return errors.Join(os.CopyFS(w.in("work"), os.DirFS(w.in("kept"))), os.Rename(w.in("providers"), providers))
}

// hasRemoteModules reports whether init has downloaded a module.
func (w *workdir) hasRemoteModules() bool {
	entries, _ := os.ReadDir(filepath.Join(w.data(), "modules"))
	return slices.ContainsFunc(entries, fs.DirEntry.IsDir)
}

// empty removes what a directory holds, but for the names to spare.
func empty(dir string, spare func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !spare(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
