package text

import (
	"regexp"
	"strings"
)

// Command is a command line for a person to copy. It names the namespace, which may have come from a flag.
func Command(verb, namespace string, args ...string) string {
	words := []string{"kubectl silken", verb}
	for _, arg := range append(args, "-n", namespace) {
		if arg = Line(arg); !shellWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

var shellWord = regexp.MustCompile(`^[\w./:@-]+$`)
