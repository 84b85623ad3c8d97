package shim

import (
	"go/build"
	"slices"
	"testing"
)

func TestTheShimImportsNothingThatWouldDelayItsStart(t *testing.T) {
	found, err := build.ImportDir(".", 0)
	if want := []string{"errors", "strings", "syscall"}; err != nil || !slices.Equal(found.Imports, want) {
		t.Errorf("got %q (%v), want %q", found.Imports, err, want)
	}
}
