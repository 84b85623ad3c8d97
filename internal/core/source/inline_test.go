package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestInlineFilesArriveByteForByte(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	want := files{"main.tf": "\ufeffa\r\n", "modules/db/main.tf": "${x}", ".terraform.lock.hcl": "", "a..b/.gitignore": "é"}
	must(t, WriteInline(dir, want))
	gomega.NewWithT(t).Expect(readTree(t, dir)).To(gomega.Equal(want))
}

func TestABadInlinePathIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	parent := t.TempDir()
	for name, mention := range map[string]string{
		filepath.Join(parent, "x"):      "relative path",
		"../x":                          "relative path",
		"a/../b":                        "relative path",
		"":                              "names no file",
		"a/":                            "names no file",
		".":                             "names no file",
		"a\x00b":                        "control character",
		".git/config":                   "reserved name .git",
		"a/.GIT":                        "reserved name .GIT",
		"a/.terraform/x":                "reserved name .terraform",
		"main.tf/a/b":                   "needs it to be a directory",
		"./main.tf":                     "same file",
		strings.Repeat("a", 256):        "shorten",
		strings.Repeat("a/", 600) + "a": "shorten",
	} {
		err := WriteInline(filepath.Join(parent, "module"), files{"main.tf": "", name: "x"})
		if !wantFailure(t, err, v1alpha1.ReasonSourceInvalid, mention) {
			t.Errorf("%q: the failure is not permanent", name)
		}
	}
	gomega.NewWithT(t).Expect(os.ReadDir(parent)).To(gomega.BeEmpty())
}
