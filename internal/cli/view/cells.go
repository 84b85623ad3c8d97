// Package view gathers what a command shows into a value, which is its JSON too, and draws that value as text.
// It knows no client and no clock, and passes all that comes from the cluster through package text.
package view

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/silken-operator/silken/internal/core/text"
)

var longHash = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{28,}`)

// cell is text for a table, in which nothing is shown as a dash.
func cell[T ~string](s T) string { return cmp.Or(text.Line(string(s)), "-") }

func shortRevision(revision string) string { return cell(longHash.ReplaceAllString(revision, "$1")) }

func age(since *metav1.Time, now time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return between(since.Time, now)
}

// between allows for a clock that is behind the cluster's.
func between(from, to time.Time) string { return duration.HumanDuration(max(0, to.Sub(from))) }

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

func indented(indent, message string) string {
	return indent + strings.ReplaceAll(strings.TrimSpace(text.Block(message)), "\n", "\n"+indent) + "\n"
}

// withNamespaces drops a table's first column, the namespace, unless it is wanted.
func withNamespaces(wanted bool, rows [][]string) [][]string {
	if !wanted {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}
