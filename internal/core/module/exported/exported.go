// Package exported marks the files that `kubectl silken export` writes, so that a later export can tell them
// from a person's files, and can tell whether a person has edited them.
package exported

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const markFormat = "Written by kubectl silken export for Workspace %s. Checksum %s."

var markPattern = regexp.MustCompile(`^\x{FEFF}?(?:# |\{\s*"//":\s*")Written by kubectl silken export for Workspace (\S+)\. Checksum ([0-9a-f]+)\.(?:",)?`)

// Mark returns the text of the file called name with the mark on its first line. JSON must be an object with members.
func Mark(name, workspace string, text []byte) []byte {
	if strings.HasSuffix(name, ".json") {
		members := bytes.TrimPrefix(text, []byte("{"))
		return fmt.Appendf(nil, `{"//": "`+markFormat+`",%s`, workspace, checksum(members), members)
	}
	return fmt.Appendf(nil, "# "+markFormat+"\n%s", workspace, checksum(text), text)
}

// Is reports whether a file has the mark.
func Is(text []byte) bool { return markPattern.Match(text) }

// Read returns the Workspace that a file was written for, or "" if it has no mark, and whether it has been edited since.
func Read(text []byte) (workspace string, edited bool) {
	mark := markPattern.FindSubmatch(text)
	if mark == nil {
		return "", false
	}
	return string(mark[1]), string(mark[2]) != checksum(text[len(mark[0]):])
}

// checksum leaves out white space, which formatters and git change.
func checksum(text []byte) string {
	sum := sha256.Sum256(bytes.Join(bytes.Fields(text), nil))
	return fmt.Sprintf("%x", sum[:6])
}
