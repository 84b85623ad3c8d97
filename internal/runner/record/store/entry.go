package store

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// partSize leaves room for an entry's header within a standard parameter's 4 KB.
const partSize = 4000

// entry is one write in the SSM log: the parameter <number>, whose value is "<write> <parts> <first part>".
// Further parts are the parameters <number>.<write>.<index>. Together the parts are the record in gzip
// and base64, which also keeps out the {{ }} that SSM refuses. An entry with no parts marks a deletion.
type entry struct {
	number int
	write  string
	parts  int
	first  string
}

// newEntry returns the entry that follows parent, and its parts after the first.
func newEntry(parent entry, data []byte) (entry, []string) {
	next := entry{number: parent.number + 1, write: rand.Text()}
	if data == nil {
		return next, nil
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data) // Writes to a buffer cannot fail.
	_ = writer.Close()
	var parts []string
	for part := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), partSize) {
		parts = append(parts, string(part))
	}
	next.parts, next.first = len(parts), parts[0]
	return next, parts[1:]
}

func parseEntry(number int, value string) (entry, error) {
	parsed := entry{number: number}
	if _, err := fmt.Sscanf(value, "%s %d %s", &parsed.write, &parsed.parts, &parsed.first); err != nil {
		return entry{}, fmt.Errorf("parameter %d is %w", number, errDamaged)
	}
	return parsed, nil
}

func (e entry) value() string {
	if e.parts == 0 {
		return e.write + " 0 deleted"
	}
	return fmt.Sprintf("%s %d %s", e.write, e.parts, e.first)
}

func (e entry) revision() Revision {
	if e.parts == 0 {
		return ""
	}
	return Revision(fmt.Sprintf("%d.%s", e.number, e.write))
}

// number is that of the entry which has the revision, or 0.
func (r Revision) number() int {
	number, _ := numberOf(string(r))
	return number
}

// partNames names the parts after the first.
func (e entry) partNames() []string {
	var names []string
	for index := 1; index < e.parts; index++ {
		names = append(names, fmt.Sprintf("%d.%s.%d", e.number, e.write, index))
	}
	return names
}

// unpack returns the record. gzip's checksum catches a part that is missing or edited.
func (e entry) unpack(parts map[string]string) ([]byte, error) {
	text := []string{e.first}
	for _, name := range e.partNames() {
		text = append(text, parts[name])
	}
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Join(text, ""))))
	if err == nil {
		var data []byte
		if data, err = io.ReadAll(reader); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("parameter %d or a part of it is %w", e.number, errDamaged)
}

// numberOf returns the number of the entry that a parameter is, or is a part of. It is 0 for any other name.
func numberOf(name string) (number int, isPart bool) {
	digits, _, isPart := strings.Cut(name, ".")
	number, _ = strconv.Atoi(digits)
	return number, isPart
}

// highest returns the greatest number of an entry among the names, or 0.
func highest(names []string) int {
	top := 0
	for _, name := range names {
		if number, isPart := numberOf(name); !isPart {
			top = max(top, number)
		}
	}
	return top
}
