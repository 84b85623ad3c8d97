// Package redact replaces secrets, in every usual spelling, with secret.Mask.
//
// A value is masked wherever it occurs, inside a word too. So are its parts: the value without the space
// around it, each of its lines, the strings and long numbers in it if it is JSON, and its password if it is a URL.
// Matches that overlap become one mask.
//
// Secrets also hold settings, and masking those would ruin every message and show the value by its gaps.
// So a value or part is left alone if it is shorter than four bytes, one of true, false and null,
// or the name of an AWS region. One that is a short word in lower case, such as postgres, is left alone inside a longer name.
//
// Redaction guards against accidents. It does not find a value that was hashed, compressed, cut short
// or wrapped at its spaces, and a module that means to leak one can.
package redact

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/silken-operator/silken/internal/core/secret"
)

// Redactor knows a set of secrets. It is safe for concurrent use.
type Redactor struct {
	mu sync.Mutex
	// Behind a pointer, so that printing a Redactor does not print the secrets.
	index *index
}

// New returns a Redactor of the values.
func New(values ...secret.Value) *Redactor {
	r := &Redactor{index: &index{byHead: map[string][]string{}, stubs: map[string]bool{}, words: map[string]bool{}}}
	r.Add(values...)
	return r
}

// Add makes the Redactor, and the writers that it has already made, mask these values too.
func (r *Redactor) Add(values ...secret.Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		for _, part := range parts(value.Reveal()) {
			for _, form := range forms(part) {
				r.index.add(form)
			}
			if word.MatchString(part) {
				r.index.words[part] = true
			}
		}
	}
}

// String returns text with the secrets masked.
func (r *Redactor) String(text string) string {
	return (&stream{redactor: r}).next(text, true)
}

// Writer masks what is written to it and passes that to w. The result does not depend on how the
// writes are split: it holds back what could still become a match. Close flushes that, and leaves w open.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	return &writer{out: w, stream: stream{redactor: r}}
}

type writer struct {
	mu     sync.Mutex
	out    io.Writer
	stream stream
}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.emit(string(p), false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.emit("", true) }

func (w *writer) emit(text string, last bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	ready := w.stream.next(text, last)
	if ready == "" {
		return nil
	}
	_, err := io.WriteString(w.out, ready)
	return err
}

// stream is the progress through one text.
type stream struct {
	redactor *Redactor
	// pending starts at the first place where more text could complete a match.
	pending string
	// masked is how many bytes of pending the last mask already stands for.
	masked int
	// before is the last two bytes ahead of pending.
	before string
}

// next takes more text and returns the output that is now certain.
func (s *stream) next(more string, last bool) string {
	s.redactor.mu.Lock()
	defer s.redactor.mu.Unlock()
	var out strings.Builder
	index, text := s.redactor.index, s.before+s.pending+more
	at, done := len(s.before), len(s.before)+s.masked
	for ; ; at++ {
		if at = index.skip(text, at); at == len(text) {
			break
		}
		length, undecided := index.match(text[at:])
		isWord := index.words[text[at:at+length]]
		if (undecided || (isWord && at+length == len(text))) && !last {
			break
		}
		if length == 0 || (isWord && insideName(text[:at], text[at+length:])) {
			continue
		}
		if at >= done {
			out.WriteString(text[done:at])
			out.WriteString(secret.Mask)
		}
		done = max(done, at+length)
	}
	if at > done {
		out.WriteString(text[done:at])
	}
	s.before, s.pending, s.masked = text[max(0, at-2):at], text[at:], max(done-at, 0)
	return out.String()
}

var word = regexp.MustCompile(`^[a-z]{4,12}$`)

// insideName reports whether a word between two texts is part of a name. One letter before it may be the end of an escape, as in \n.
func insideName(before, after string) bool {
	inName := func(text string) bool { return strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") == "" }
	return (after != "" && inName(after[:1])) || strings.HasSuffix(before, "_") || (len(before) > 1 && inName(before[len(before)-2:]))
}

const (
	// shortest is the length of the shortest text that is masked, and of the heads that patterns are filed under.
	shortest   = 4
	filterBits = 20
)

// index finds patterns by their first bytes. Unlike an automaton, it takes no more memory than
// the patterns do, which matters for a Secret of a megabyte, and it grows without being rebuilt.
type index struct {
	// byHead holds the patterns, sorted, under their first bytes.
	byHead map[string][]string
	// stubs are the proper prefixes of the heads.
	stubs map[string]bool
	// words are the patterns that are plain words.
	words map[string]bool
	// filter has a bit for each head, and spares most places in a text the map lookup.
	filter [1 << filterBits / 64]uint64
}

func (x *index) add(pattern string) {
	if len(pattern) < shortest {
		return
	}
	head := pattern[:shortest]
	at, known := slices.BinarySearch(x.byHead[head], pattern)
	if known {
		return
	}
	x.byHead[head] = slices.Insert(x.byHead[head], at, pattern)
	for length := 1; length < shortest; length++ {
		x.stubs[head[:length]] = true
	}
	bit := hash(head)
	x.filter[bit/64] |= 1 << (bit % 64)
}

// skip returns the first place from at where a pattern might start, or the end of the text.
func (x *index) skip(text string, at int) int {
	for ; at+shortest <= len(text); at++ {
		if bit := hash(text[at:]); x.filter[bit/64]&(1<<(bit%64)) != 0 {
			break
		}
	}
	return at
}

// match returns the length of the longest pattern that text starts with,
// and whether text is the start of a longer one.
func (x *index) match(text string) (length int, undecided bool) {
	if len(text) < shortest {
		return 0, x.stubs[text]
	}
	patterns := x.byHead[text[:shortest]]
	above, equal := slices.BinarySearch(patterns, text)
	if equal {
		above++
	}
	undecided = above < len(patterns) && strings.HasPrefix(patterns[above], text)
	// A pattern that text starts with sorts before it, and starts whatever sorts between the two.
	for above > 0 {
		nearest := patterns[above-1]
		if strings.HasPrefix(text, nearest) {
			return len(nearest), undecided
		}
		text = text[:commonLength(text, nearest)]
		if above, equal = slices.BinarySearch(patterns[:above-1], text); equal {
			above++
		}
	}
	return 0, undecided
}

func commonLength(a, b string) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func hash(text string) uint32 {
	_ = text[3]
	head := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return head * 2654435761 >> (32 - filterBits)
}
