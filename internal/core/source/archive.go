package source

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"
)

const (
	// maxTarBytes leaves room for each file's headers. They can be a bomb too, and the tar reader skips them unseen.
	maxTarBytes = MaxCheckoutBytes + MaxCheckoutFiles<<11
	// maxZipIndexBytes bounds the list of files, which the zip reader holds in memory before they can be counted.
	maxZipIndexBytes = 32 << 20
)

// entry is one member of an archive.
type entry struct {
	name string
	mode fs.FileMode
	size uint64
	// link is the target of a symbolic link or, if the mode is a regular file's, of a hard link.
	link    string
	content io.Reader
}

// format calls visit for each entry of an archive, until it fails.
type format func(archive *io.SectionReader, visit func(entry) error) error

// refusal says what is wrong with an archive's content, and reads on from the archive's name.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

func overLimit(limit int, unit string) error {
	return refuse("has more than %d %s; leave out what the module does not need", limit, unit)
}

func tarGz(archive *io.SectionReader, visit func(entry) error) error {
	inflated, err := gzip.NewReader(io.NewSectionReader(archive, 0, archive.Size()))
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: inflated, N: maxTarBytes}
	members := tar.NewReader(limited)
	for {
		header, err := members.Next()
		switch {
		case limited.N == 0:
			return overLimit(MaxCheckoutBytes>>20, "MiB of files")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		e := entry{name: header.Name, mode: fs.FileMode(header.Mode).Perm(), size: uint64(header.Size), content: members}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader: // git archive notes the commit in one.
			continue
		case tar.TypeReg, tar.TypeGNUSparse:
		case tar.TypeLink:
			e.link = header.Linkname
		case tar.TypeSymlink:
			e.mode, e.link = fs.ModeSymlink, header.Linkname
		case tar.TypeDir:
			e.mode = fs.ModeDir
		default:
			e.mode = fs.ModeIrregular
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

func zipFile(archive *io.SectionReader, visit func(entry) error) error {
	index := &rationed{ReaderAt: archive, left: maxZipIndexBytes}
	members, err := zip.NewReader(index, archive.Size())
	if err != nil {
		return err
	}
	index.left = math.MaxInt // The files themselves have limits of their own.
	for _, file := range members.File {
		if err := visitZipped(file, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipped(file *zip.File, visit func(entry) error) error {
	// The reader fails if the content is longer than the size that the archive states.
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// Some Windows tools separate with backslashes.
	e := entry{name: strings.ReplaceAll(file.Name, `\`, "/"), mode: file.Mode(), size: file.UncompressedSize64, content: content}
	switch {
	case strings.HasSuffix(e.name, "/"):
		e.mode = fs.ModeDir
	case e.mode.Type() == fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, maxPathBytes+1))
		if err != nil {
			return err
		}
		e.link = string(target)
	}
	return visit(e)
}

// rationed refuses to read more than left.
type rationed struct {
	io.ReaderAt
	left int
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= len(p); r.left < 0 {
		return 0, overLimit(maxZipIndexBytes>>20, "MiB of file names")
	}
	return r.ReaderAt.ReadAt(p, offset)
}
