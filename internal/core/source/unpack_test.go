package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// member is an entry to pack. Its text is a file's content or a link's target.
type member struct {
	name string
	mode fs.FileMode
	text string
}

func symlink(name, target string) member { return member{name, fs.ModeSymlink, target} }

func downloadOf(f format, content []byte) download {
	return download{name: "the archive", format: f, digest: digest.FromBytes(content), size: -1, body: bytes.NewReader(content)}
}

// tarOf leaves the archive unfinished, so that a header can claim any size.
func tarOf(t *testing.T, write func(*tar.Writer)) download {
	t.Helper()
	var out bytes.Buffer
	compressed, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	must(t, err)
	archive := tar.NewWriter(compressed)
	write(archive)
	_ = archive.Flush()
	must(t, compressed.Close())
	return downloadOf(tarGz, out.Bytes())
}

func zipOf(t *testing.T, write func(*zip.Writer)) download {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	write(archive)
	must(t, archive.Close())
	return downloadOf(zipFile, out.Bytes())
}

func inBothFormats(t *testing.T, members ...member) []download {
	t.Helper()
	return []download{
		tarOf(t, func(w *tar.Writer) {
			for _, m := range members {
				header := &tar.Header{Name: m.name, Mode: int64(m.mode.Perm()), Typeflag: map[fs.FileMode]byte{
					0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, fs.ModeNamedPipe: tar.TypeFifo,
				}[m.mode.Type()]}
				if m.mode.IsRegular() {
					header.Size = int64(len(m.text))
				} else {
					header.Linkname = m.text
				}
				must(t, w.WriteHeader(header))
				_, err := io.WriteString(w, m.text[:header.Size])
				must(t, err)
			}
		}),
		zipOf(t, func(w *zip.Writer) {
			for _, m := range members {
				header := &zip.FileHeader{Name: m.name}
				header.SetMode(m.mode)
				file, err := w.CreateHeader(header)
				must(t, err)
				_, err = io.WriteString(file, m.text)
				must(t, err)
			}
		}),
	}
}

// wantRefused also checks that nothing is left, in the directory or beside it.
func wantRefused(t *testing.T, d download, mention string) {
	t.Helper()
	parent := t.TempDir()
	wantFailure(t, d.unpack(t.Context(), filepath.Join(parent, "source")), v1alpha1.ReasonSourceInvalid, mention)
	gomega.NewWithT(t).Expect(os.ReadDir(parent)).To(gomega.BeEmpty())
}

func TestAnArchiveKeepsItsFilesLinksAndWhatCanBeRun(t *testing.T) {
	g := gomega.NewWithT(t)
	for _, d := range inBothFormats(t,
		member{"./", fs.ModeDir, ""}, symlink("prod/shared.tf", "../shared.tf"), member{"./shared.tf", 0, "\ufeffa\r\n"},
		member{"bin/run", 0o777, "b"}, member{"bin/", fs.ModeDir, ""},
	) {
		dir := t.TempDir()
		must(t, d.unpack(t.Context(), dir))
		g.Expect(readTree(t, dir)).To(gomega.Equal(files{"shared.tf": "\ufeffa\r\n", "prod/shared.tf": "\ufeffa\r\n", "bin/run": "b"}))
		for name, want := range map[string]fs.FileMode{"shared.tf": 0o600, "bin/run": 0o700} {
			info, err := os.Stat(filepath.Join(dir, name))
			must(t, err)
			g.Expect(info.Mode() &^ 0o055).To(gomega.Equal(want))
		}
	}
}

func TestWhatCommonPackersAddIsUnderstood(t *testing.T) {
	g, dir := gomega.NewWithT(t), t.TempDir()
	must(t, tarOf(t, func(w *tar.Writer) {
		must(t, w.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "a commit"}}))
		must(t, w.WriteHeader(&tar.Header{Name: "./a", Size: 1}))
		_, _ = io.WriteString(w, "x")
		must(t, w.WriteHeader(&tar.Header{Name: "./b", Typeflag: tar.TypeLink, Linkname: "./a"}))
	}).unpack(t.Context(), dir))
	g.Expect(readTree(t, dir)).To(gomega.Equal(files{"a": "x", "b": "x"}))

	dir = t.TempDir()
	must(t, inBothFormats(t, member{`modules\`, 0, ""}, member{`modules\main.tf`, 0, "x"})[1].unpack(t.Context(), dir))
	g.Expect(readTree(t, dir)).To(gomega.Equal(files{"modules/main.tf": "x"}))
}

func TestAnArchiveCannotReachOutsideItsDirectory(t *testing.T) {
	outside := t.TempDir()
	for _, c := range []struct {
		mention string
		members []member
	}{
		{"may leave", []member{{"../x", 0, "x"}}},
		{"may leave", []member{{"a/../../x", 0, "x"}}},
		{"may leave", []member{{outside + "/x", 0, "x"}}},
		{`"l" twice`, []member{symlink("l", outside), {"l/x", 0, "x"}}},
		{`"l" twice`, []member{symlink("l", outside+"/x"), {"l", 0, "x"}}},
		{`"a" twice`, []member{{"a/x", 0, "x"}, {"a", 0, "x"}}},
		{"not a file", []member{{"pipe", fs.ModeNamedPipe, ""}}},
		{"shorten", []member{{strings.Repeat("n", maxNameBytes+1), 0, "x"}}},
	} {
		for _, d := range inBothFormats(t, c.members...) {
			wantRefused(t, d, c.mention)
		}
	}
	for _, members := range [][]member{{symlink("l", outside)}, {symlink("a/l", "../..")}, {symlink("up", "here/.."), symlink("here", ".")}} {
		for _, d := range inBothFormats(t, members...) {
			dir := t.TempDir()
			must(t, d.unpack(t.Context(), dir))
			wantCut(t, filepath.Join(dir, members[0].name))
		}
	}
	kept := filepath.Join(outside, "kept")
	must(t, os.WriteFile(kept, nil, 0o600))
	wantRefused(t, tarOf(t, func(w *tar.Writer) {
		must(t, w.WriteHeader(&tar.Header{Name: "l", Typeflag: tar.TypeLink, Linkname: kept}))
	}), "hard link")
	gomega.NewWithT(t).Expect(readTree(t, outside)).To(gomega.Equal(files{"kept": ""}))
}

func TestAnyArchiveIsRefusedByNameOrStaysInside(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func(steps ...string) string {
		chosen := make([]string, 1+random.IntN(3))
		for i := range chosen {
			chosen[i] = steps[random.IntN(len(steps))]
		}
		return strings.Join(chosen, "/")
	}
	g, accepted := gomega.NewWithT(t), 0
	for range 150 {
		members := make([]member, 1+random.IntN(4))
		for i := range members {
			members[i] = member{path("a", "b", "c", "."), []fs.FileMode{0, fs.ModeSymlink}[random.IntN(2)], path("a", "b", ".", "..")}
		}
		parent := t.TempDir()
		dir := filepath.Join(parent, "source")
		if err := inBothFormats(t, members...)[random.IntN(2)].unpack(t.Context(), dir); err != nil {
			wantFailure(t, err, v1alpha1.ReasonSourceInvalid)
			g.Expect(os.ReadDir(parent)).To(gomega.BeEmpty())
			continue
		}
		accepted++
		g.Expect(os.ReadDir(parent)).To(gomega.HaveLen(1))
		for _, m := range members {
			if reached, err := filepath.EvalSymlinks(filepath.Join(dir, m.name)); err == nil {
				g.Expect(reached).To(gomega.ContainSubstring("/source"), "%v", members)
			}
		}
	}
	g.Expect(accepted).To(gomega.BeNumerically(">", 20))
}

func TestLimitsAreEnforcedBeforeAnythingIsInflatedOrWritten(t *testing.T) {
	zipClaiming := func(sizes ...uint64) download {
		return zipOf(t, func(w *zip.Writer) {
			for i, size := range sizes {
				file, err := w.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i), CompressedSize64: 4, UncompressedSize64: size})
				must(t, err)
				_, _ = io.WriteString(file, "four")
			}
		})
	}
	// These hold none of what they claim, so reading on would give another error.
	wantRefused(t, tarOf(t, func(w *tar.Writer) { must(t, w.WriteHeader(&tar.Header{Name: "bomb", Size: MaxCheckoutBytes + 1})) }), "512 MiB of files")
	wantRefused(t, zipClaiming(MaxCheckoutBytes/2, MaxCheckoutBytes/2+1), "512 MiB of files")
	wantRefused(t, zipClaiming(2, 1<<64-1), "512 MiB of files")
	wantRefused(t, zipClaiming(1), "not a readable archive")
	wantRefused(t, download{size: MaxCheckoutBytes + 1, body: iotest.ErrReader(io.ErrClosedPipe)}, "512 MiB to download")

	var deep []member
	for i := range MaxCheckoutFiles/100 + 1 {
		deep = append(deep, member{name: fmt.Sprint(i, strings.Repeat("/d", 99))})
	}
	for _, d := range inBothFormats(t, deep...) {
		wantRefused(t, d, "100000 files and directories")
	}
	wantRefused(t, zipOf(t, func(w *zip.Writer) {
		comment := strings.Repeat("c", 1<<15)
		for i := range maxZipIndexBytes / len(comment) {
			_, err := w.CreateHeader(&zip.FileHeader{Name: fmt.Sprint(i), Comment: comment})
			must(t, err)
		}
	}), "32 MiB of file names")
}

func TestADownloadWithoutEndIsCutOff(t *testing.T) {
	_, err := download{digest: digest.FromString(""), size: -1, body: endless{}}.receive(io.Discard)
	gomega.NewWithT(t).Expect(err).To(gomega.MatchError(gomega.ContainSubstring("512 MiB to download")))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestTheDigestIsCheckedBeforeTheArchiveIsOpened(t *testing.T) {
	d := downloadOf(func(*io.SectionReader, func(entry) error) error { return errors.New("opened") }, []byte("one"))
	d.digest = digest.FromString("another")
	wantRefused(t, d, "does not match its digest "+d.digest.String())
}

func TestWhatIsNoArchiveIsNamed(t *testing.T) {
	for _, f := range []format{tarGz, zipFile} {
		wantRefused(t, downloadOf(f, []byte("<html>Sign in</html>")), "not a readable archive")
		wantRefused(t, downloadOf(f, nil), "not a readable archive")
	}
}

func TestUnpackingStopsWhenCancelledAndSparesADirectoryInUse(t *testing.T) {
	g, dir, archives := gomega.NewWithT(t), t.TempDir(), inBothFormats(t, member{"a", 0, "x"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(archives[0].unpack(ctx, dir)).To(gomega.MatchError(context.Canceled))

	must(t, WriteInline(dir, files{"mine": "x"}))
	g.Expect(archives[1].unpack(t.Context(), dir)).To(gomega.MatchError(gomega.ContainSubstring("not empty")))
	g.Expect(readTree(t, dir)).To(gomega.Equal(files{"mine": "x"}))
}
