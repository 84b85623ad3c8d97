package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/state"
)

// Unsaved is the failure of a plan that may create something twice, or of a destroy that would leave something behind.
type Unsaved record.Journal

func (u *Unsaved) Error() string { return "state lacks what Run " + u.Run + " may have created" }

// openJournal keeps, of what a killed apply left in the journal, that which is still in question, and returns it.
func openJournal(t Tools, acknowledged string, current *state.State) *record.Journal {
	left := t.Record.Journal.Unsaved(current.IDs())
	if left != nil && left.ID == acknowledged {
		t.Reporter.Say("the journal of Run %s is acknowledged", left.Run)
		left = nil
	}
	t.Record.Journal = left
	return left
}

// refuseUnsaved holds a plan against an open journal. Replacing an exempt instance is a rotation, which may be repeated.
func refuseUnsaved(run string, left *record.Journal, plan *gate.Plan, exempt map[string]bool, destroy bool) error {
	creates := slices.DeleteFunc(plan.Creates(), func(address string) bool { return exempt[address] })
	if left == nil || (!left.Forbids(creates) && (!destroy || len(left.Creates) == 0)) {
		return nil
	}
	unsaved := Unsaved(*left)
	if !destroy {
		// The others are being imported, or have left the module.
		unsaved.Creates = slices.DeleteFunc(slices.Clone(left.Creates), func(c record.Create) bool { return !slices.Contains(creates, c.Address) })
	}
	goOn := fmt.Sprintf("set the annotation %s=%s", v1alpha1.AcknowledgeAnnotation, left.ID)
	if len(unsaved.Creates) == 0 {
		return errors.Join(&unsaved, failure.Permanent(v1alpha1.ReasonCreatesUnsaved,
			"Run %s was killed with %d creates planned, and may have begun some of %s: import or remove any that exist, then %s", left.Run, left.Planned, listing(creates), goOn))
	}
	return errors.Join(&unsaved, failure.Permanent(v1alpha1.ReasonCreatesUnsaved,
		"Run %s was killed, and state lacks %d resources that it had begun to create (%s), with %d more planned: "+
			"add the import blocks in key %s of ConfigMap %s to the module or, to go on as if they did not exist, %s",
		left.Run, len(unsaved.Creates), listing(addressesOf(unsaved.Creates)), left.Planned, v1alpha1.ReportImports, names.Runner(run), goOn))
}

// warnOfAbandoned names what a journal that has been closed had, and that was not imported either.
func warnOfAbandoned(reporter Reporter, closed *record.Journal, current *state.State) {
	if left := closed.Unsaved(current.IDs()); left != nil && len(left.Creates) > 0 {
		reporter.Warn("CreatesAbandoned", "Run %s may have created %s, which neither state nor the module has: remove them by hand", left.Run, listing(addressesOf(left.Creates)))
	}
}

func addressesOf(creates []record.Create) (addresses []string) {
	for _, create := range creates {
		addresses = append(addresses, create.Address)
	}
	return addresses
}

// ImportBlocks comments out the blocks whose ID is not known, so that the text is valid as it is.
func (u *Unsaved) ImportBlocks() string {
	var text strings.Builder
	for _, create := range u.Creates {
		id := hclwrite.TokensForValue(cty.StringVal(cmp.Or(create.ID, "ID"))).Bytes()
		block := fmt.Sprintf("import {\n  to = %s\n  id = %s\n}", create.Address, id)
		if create.ID == "" {
			block = "# Its creation had not completed. If it exists, fill in its ID.\n# " + strings.ReplaceAll(block, "\n", "\n# ")
		}
		if create.Replaces != nil {
			block = "# State has the object that this one was to replace: remove that from state first.\n" + block
		}
		text.WriteString(block + "\n\n")
	}
	return text.String()
}
