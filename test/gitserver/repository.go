package gitserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// Commit adds a commit to a branch, creating the branch if need be, and returns
// its ID. The commit holds exactly these files.
func (s *Server) Commit(branch string, files map[string]string) string {
	s.t.Helper()
	changes := "deleteall\n"
	for name, content := range files {
		changes += change("100644", name, content)
	}
	return s.commit(branch, changes)
}

// Symlink adds a commit with one more file, a symbolic link, and returns its ID.
func (s *Server) Symlink(branch, name, target string) string {
	s.t.Helper()
	return s.commit(branch, change("120000", name, target))
}

// Submodule adds a commit with a submodule, which is the only one that its .gitmodules has, and returns its ID.
func (s *Server) Submodule(branch, path, url, commit string) string {
	s.t.Helper()
	modules := fmt.Sprintf("[submodule \"the.one\"]\n\tpath = %s\n\turl = %s\n", path, url)
	return s.commit(branch, change("100644", ".gitmodules", modules)+fmt.Sprintf("M 160000 %s %s\n", commit, strconv.Quote(path)))
}

// Tag puts an annotated tag on a commit, moving the tag if it exists.
func (s *Server) Tag(name, commit string) {
	s.t.Helper()
	s.Git("", "tag", "--force", "--message", name, name, commit)
}

// Git runs git in the bare repository and returns its trimmed output.
func (s *Server) Git(stdin string, args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = s.Dir, environment(), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("git %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (s *Server) commit(branch, changes string) string {
	s.t.Helper()
	ref := "refs/heads/" + branch
	stream := fmt.Sprintf("commit %s\ncommitter Test <test@silken.test> now\ndata %d\n%s\n", ref, len(branch), branch)
	if parent := s.Git("", "for-each-ref", "--format=%(objectname)", ref); parent != "" {
		stream += "from " + parent + "\n"
	}
	s.Git(stream+changes, "fast-import", "--quiet", "--date-format=now")
	return s.Git("", "rev-parse", ref)
}

func change(mode, name, content string) string {
	return fmt.Sprintf("M %s inline %s\ndata %d\n%s\n", mode, strconv.Quote(name), len(content), content)
}

func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@silken.test",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@silken.test",
	}
}
