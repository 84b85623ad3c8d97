package text

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Style colours text that is already safe to show. The zero Style leaves it plain.
type Style struct{ Colour bool }

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Faint marks a detail.
func (s Style) Faint(text string) string { return s.paint("2", text) }

// Bad marks a failure or a removal.
func (s Style) Bad(text string) string { return s.paint("31", text) }

// Good marks a success or an addition.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Warn marks what is unfinished or changing.
func (s Style) Warn(text string) string { return s.paint("33", text) }

func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

var colours = regexp.MustCompile("\x1b\\[[0-9]+m")

// Table aligns cells that are already safe to show, as kubectl does. text/tabwriter would count colours as width.
func Table(indent string, rows [][]string) string {
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], width(cell))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := indent
		for column, cell := range row {
			line += cell + strings.Repeat(" ", widths[column]-width(cell)+3)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

func width(cell string) int { return utf8.RuneCountInString(colours.ReplaceAllString(cell, "")) }
