package module

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// numeric matches the versions that a bump adds to. The engine would also read "12e45678" (a commit)
// and "Inf" as numbers, which adding 1 does not change, and "1.10" as the same one as "1.1".
var numeric = regexp.MustCompile(`^-?[0-9]{1,100}(?:[.][0-9]*[1-9])?$`)

// bumped wraps a companion so that count, an expression, is added to it. Null fails both attempts
// and stays null; so does any version if count itself fails.
func bumped(count string) wrapper {
	return wrapper{
		count:  count,
		before: "[for v in [",
		after:  fmt.Sprintf(`] : try(regex(%s, v) + %s, "${v}+${%[2]s}", v)][0]`, quote(numeric.String()), count),
	}
}

// Lead says how many bumps the companion value before is ahead of after; it is negative if before
// is behind. Numbers are given in decimal. It reports false if no number of bumps turns one into
// the other.
func Lead(before, after string) (int64, bool) {
	if numeric.MatchString(before) && numeric.MatchString(after) {
		return numericLead(before, after)
	}
	beforeBase, beforeCount := splitSuffix(before)
	afterBase, afterCount := splitSuffix(after)
	// The author's own text may end in what looks like a suffix.
	switch {
	case beforeBase == afterBase:
		return beforeCount - afterCount, true
	case beforeBase == after:
		return beforeCount, true
	case before == afterBase:
		return -afterCount, true
	}
	return 0, false
}

// numericLead allows for the engine's binary arithmetic, which does not add to a fraction exactly.
func numericLead(before, after string) (int64, bool) {
	b, _ := new(big.Rat).SetString(before)
	a, _ := new(big.Rat).SetString(after)
	whole, exact := strings.CutSuffix(b.Sub(b, a).FloatString(9), ".000000000")
	lead, err := strconv.ParseInt(whole, 10, 64)
	if !exact || err != nil {
		return 0, false
	}
	return lead, true
}

func splitSuffix(version string) (base string, count int64) {
	cut := strings.LastIndexByte(version, '+')
	digits := version[cut+1:]
	count, err := strconv.ParseInt(digits, 10, 64)
	if cut < 0 || err != nil || count <= 0 || digits[0] == '0' || numeric.MatchString(version[:cut]) {
		return version, 0
	}
	return version[:cut], count
}
