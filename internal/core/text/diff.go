package text

import (
	"regexp"
	"strings"

	"github.com/silken-operator/silken/internal/core/condition"
)

// CommentLimit leaves room, within the 65,536 characters of a comment on GitHub, for the heading.
const CommentLimit = 60_000

// changeMark is the symbol before a line that changes. The engine's legend has them too.
var changeMark = regexp.MustCompile(`^( *)(-/\+|\+/-|[-+~]) `)

var heredocStart = regexp.MustCompile(`<<-EOT( #.*)?\n$`)

// Remark rewrites the indent and symbol of each line that changes. In a heredoc, symbols have a column of their own,
// and a dash further right belongs to the text.
func Remark(body string, rewrite func(indent, mark string) string) string {
	var out strings.Builder
	heredoc := -1
	for line := range strings.Lines(body) {
		m, column := changeMark.FindStringSubmatch(line), len(line)-len(strings.TrimLeft(line, " +-~/"))
		if m != nil && (heredoc < 0 || len(m[1]) <= heredoc+2) {
			out.WriteString(rewrite(m[1], m[2]) + line[len(m[0])-1:])
		} else {
			out.WriteString(line)
		}
		if heredoc < 0 && heredocStart.MatchString(line) {
			heredoc = column
		} else if column <= heredoc && strings.HasPrefix(line[column:], "EOT") {
			heredoc = -1
		}
	}
	return out.String()
}

// Diff is a plan's text as a Markdown code block of about room bytes at most. Each symbol moves to the first column, where
// a diff's highlighting looks for it. Fences grow with the backticks in the text, so one cut may not be enough.
func Diff(body string, room int) string {
	diff := Remark(body, func(indent, mark string) string { return strings.Replace(mark, "~", "!", 1) + indent })
	for limit := room; ; limit /= 2 {
		if fenced := Fenced("diff", condition.Cut(diff, limit)); len(fenced) <= room+100 {
			return fenced
		}
	}
}
