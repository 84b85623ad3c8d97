package view

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestAPlanIsSplitByResourceWithDestructionFirst(t *testing.T) {
	var got []string
	for _, r := range (Plan{Plan: v1alpha1.Plan{Destroys: []string{"a.old", "a.swap", "a.o"}}, Text: `Note: Objects have changed outside of OpenTofu

  # a.lost has been deleted
  - resource "a" "lost" {}

OpenTofu will perform the following actions:

  # a.new will be created
  + resource "a" "new" {
      + script = <<-EOT
              # a.fake will be destroyed
              - resource "a" "fake" {}
        EOT
    }

  # a.was has moved to a.is
    resource "a" "is" {}

  # a.swap must be replaced
+/- resource "a" "swap" {}

  # a.old will be destroyed
  # (because a.old is not in configuration)
  - resource "a" "old" {
      - id = "1" -> null
    }

Plan: 2 to add, 0 to change, 2 to destroy.

Changes to Outputs:
  ~ host = "a" -> "b"
`}).Resources() {
		if got = append(got, fmt.Sprint(r.Action, ": ", r.Title)); len(got) == 1 {
			got = append(got, r.Diff)
		}
	}
	if diff := cmp.Diff([]string{
		"delete: a.old will be destroyed", "  # (because a.old is not in configuration)\n-   resource \"a\" \"old\" {\n-       id = \"1\" -> null\n    }\n",
		"delete: a.o will be destroyed or replaced", "replace: a.swap must be replaced", "create: a.new will be created", "move: a.was has moved to a.is", "outputs: Outputs", "other: a.lost has been deleted",
	}, got); diff != "" {
		t.Error(diff)
	}
}
