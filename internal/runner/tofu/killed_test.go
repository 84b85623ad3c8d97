package tofu_test

import (
	"testing"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

func TestAProviderCountsAsKilledHoweverItsCallWasCutOff(t *testing.T) {
	for summary, want := range map[string]bool{"Plugin did not respond": true, "Request cancelled": true, "Request cancelled by the bank": false} {
		if got := (&tofu.Error{Summaries: []string{"Another error", summary}}).Killed(); got != want {
			t.Errorf("%q: got %t", summary, got)
		}
	}
}
