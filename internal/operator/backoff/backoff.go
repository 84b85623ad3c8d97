// Package backoff spaces the retries that a status counts.
package backoff

import "time"

const (
	first = 2 * time.Second
	// Longest is the most that a retry waits.
	Longest = 5 * time.Minute
)

// After is the pause that follows a number of failures in a row.
func After(failures int32) time.Duration {
	return min(Longest, first<<min(max(failures-1, 0), 16))
}
