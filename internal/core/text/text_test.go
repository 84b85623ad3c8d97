package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestWhatATerminalWouldObeyIsSpelledOut(t *testing.T) {
	for given, want := range map[string]string{
		"plain → text\n\tindented": "plain → text\n\tindented",
		"\x1b[2Jcleared":           `\x1b[2Jcleared`,
		"\x1b]52;c;eA==\a":         `\x1b]52;c;eA==\a`,
		"safe\roverwritten":        `safe\roverwritten`,
		"windows\r\nlines":         "windows\nlines",
		"\u009b2J and \x9b2J":      `\u009b2J and \x9b2J`,
		"\u202edesrever":           `\u202edesrever`,
		"kept \ufffd":              "kept \ufffd",
	} {
		if got := Block(given); got != want {
			t.Errorf("Block(%q) = %q, want %q", given, got, want)
		}
	}
}

func awkwardText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{"`", "```", "\n", "\r", " ", "\x1b", "\x9b", "\u009b", "\x7f", "\u2028", "\u202e", "~~~", "</details>"})
	return rapid.Map(rapid.SliceOf(rapid.OneOf(pieces, rapid.String())), func(parts []string) string { return strings.Join(parts, "") })
}

func TestNoTextBringsAControlCharacterToATerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := awkwardText().Draw(t, "text")
		if line := Line(given); strings.ContainsFunc(line, unicode.IsControl) || !utf8.ValidString(line) {
			t.Fatalf("the line is %q", line)
		}
		valid := strings.ToValidUTF8(given, "")
		encoded, err := json.Marshal(valid)
		if err != nil {
			t.Fatal(err)
		}
		var decoded string
		document := JSON(string(encoded))
		if err := json.Unmarshal([]byte(document), &decoded); err != nil || decoded != valid || strings.ContainsFunc(document, unicode.IsControl) {
			t.Fatalf("%q reads back as %q, %v", document, decoded, err)
		}
	})
}

func TestNoTextEndsTheMarkdownThatHoldsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := awkwardText().Draw(t, "text")
		for _, markdown := range []string{Code(given), strings.TrimSuffix(Fenced("diff", given), "\n")} {
			opening := markdown[:len(markdown)-len(strings.TrimLeft(markdown, "`"))]
			if rest := markdown[len(opening):]; opening == "" || strings.Index(rest, opening) != len(rest)-len(opening) {
				t.Fatalf("%q does not end where it should", markdown)
			}
		}
		if strings.ContainsAny(Code(given), "\r\n") {
			t.Fatalf("%q has several lines", Code(given))
		}
	})
}

func TestColourDoesNotShiftATablesColumns(t *testing.T) {
	got := Table("  ", [][]string{{"NAME", "AGE"}, {Style{Colour: true}.Good("é"), "1s"}, {"longer", ""}})
	if want := "  NAME     AGE\n  \x1b[32mé\x1b[0m        1s\n  longer\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
