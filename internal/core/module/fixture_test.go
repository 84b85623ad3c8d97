package module

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// tree is files by path. A content of "-> target" makes a symbolic link.
type tree map[string]string

func (files tree) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(path)
			files[name] = "-> " + target
			return err
		}
		data, err := os.ReadFile(path)
		files[name] = string(data)
		return err
	}))
	return files
}

func (files tree) load(t *testing.T) (*Config, string) {
	t.Helper()
	dir := files.writeTo(t, t.TempDir())
	config, err := Load(dir, "", "tofu")
	must(t, err)
	return config, dir
}

// asSavedOnWindows adds a byte-order mark and CRLF line ends.
func (files tree) asSavedOnWindows() tree {
	saved := tree{}
	for name, text := range files {
		if saved[name] = text; !strings.HasSuffix(name, "modules.json") && !strings.HasPrefix(text, "-> ") {
			saved[name] = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
		}
	}
	return saved
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ephemeralVariables(names ...string) string {
	var text string
	for _, name := range names {
		text += fmt.Sprintf("variable %q { ephemeral = true }\n", name)
	}
	return text
}

func secret(name, expr string) string {
	return fmt.Sprintf("resource \"probe_secret\" %q {\n  name = %[1]q\n  value_wo = %s\n  value_wo_version = 1\n}\n", name, expr)
}

// describe gives one line a sink: source, sink, companion, then "!" for a problem and "?" for doubt.
func describe(sources []Source) []string {
	var lines []string
	for _, source := range sources {
		for _, sink := range source.Sinks {
			line := strings.TrimSpace(fmt.Sprintf("%s %s.%s %s", source.Name, sink.Address, sink.Attribute, sink.Companion))
			if sink.Problem != "" {
				line += " !"
			}
			if sink.Doubtful {
				line += "?"
			}
			lines = append(lines, line)
		}
	}
	return lines
}
