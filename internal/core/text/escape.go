// Package text makes text from a cluster or a module safe to show, and lays it out.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Block spells out whatever a terminal would obey instead of showing, such as an escape as \x1b. Lines and tabs stay.
func Block(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if (r == utf8.RuneError && size == 1) || (r != '\n' && r != '\t' && isCommand(r)) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Line is Block on one line, so that the text cannot pass for further rows of a table.
func Line(s string) string { return strings.Join(strings.Fields(Block(s)), " ") }

// JSON escapes, in an encoded document, the characters that a terminal obeys and encoding/json leaves alone.
func JSON(document string) string {
	var out strings.Builder
	for _, r := range document {
		if r >= ' ' && isCommand(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// isCommand includes the marks that reorder text, with which a plan could be made to read as another.
func isCommand(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

var backticks = regexp.MustCompile("`+")

// Code is a Markdown code span that the text cannot end.
func Code(s string) string {
	s = Line(s)
	mark := delimiter(s, 1)
	if len(mark) > 1 || s == "" {
		s = " " + s + " "
	}
	return mark + s + mark
}

// Fenced is a Markdown code block that the text cannot end.
func Fenced(language, s string) string {
	s = strings.Trim(Block(s), "\n")
	mark := delimiter(s, 3)
	return mark + language + "\n" + s + "\n" + mark + "\n"
}

func delimiter(s string, least int) string {
	for _, run := range backticks.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
