package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/record"
)

// openJournal keeps, of what a killed apply left in the journal, that which is still in question.
func (j *job) openJournal(context.Context) error {
	left := j.ledger.Journal.Unsaved(j.state.IDs())
	if left != nil && left.ID == j.run.Spec.Acknowledged {
		j.say("the journal of Run %s is acknowledged", left.Run)
		left = nil
	}
	j.ledger.Journal = left
	return nil
}

// checkJournal refuses a plan that may create something twice, and a destroy that would leave something behind.
func (d *delivery) checkJournal(ctx context.Context, plan *gate.Plan) error {
	left, exempt := d.ledger.Journal, d.rotating()
	if left == nil || d.planOnly() {
		return nil
	}
	creates := slices.DeleteFunc(plan.Creates(), func(address string) bool { return exempt[address] })
	if !left.Forbids(creates) && (!d.scope.Destroy || len(left.Creates) == 0) {
		return nil
	}
	if !d.scope.Destroy {
		// The others are being imported, or have left the module.
		left = new(*left)
		left.Creates = slices.DeleteFunc(slices.Clone(left.Creates), func(c record.Create) bool { return !slices.Contains(creates, c.Address) })
	}
	unsaved := &v1alpha1.UnsavedCreates{ID: left.ID, Count: int32(len(left.Creates)), Planned: int32(left.Planned)}
	d.run.Status.Unsaved = unsaved
	goOn := fmt.Sprintf("set the annotation %s=%s", v1alpha1.AcknowledgeAnnotation, left.ID)
	if len(left.Creates) == 0 {
		return failure.Permanent(v1alpha1.ReasonCreatesUnsaved,
			"Run %s was killed with %d creates planned, and may have begun some of %s: import or remove any that exist, then %s", left.Run, left.Planned, d.listing(creates), goOn)
	}
	for _, create := range left.Creates[:min(len(left.Creates), listed)] {
		unsaved.Resources = append(unsaved.Resources, v1alpha1.UnsavedResource{Address: d.redactKeys(create.Address), ID: condition.Cut(create.ID, 1024)})
	}
	if err := d.store(ctx, v1alpha1.ReportImports, condition.Cut(d.redactKeys(importBlocks(left.Creates)), reportedPlan)); err != nil {
		return err
	}
	unsaved.Report = names.Runner(d.run.Name)
	return failure.Permanent(v1alpha1.ReasonCreatesUnsaved,
		"Run %s was killed, and state lacks %d resources that it had begun to create (%s), with %d more planned: "+
			"add the import blocks in key %s of ConfigMap %s to the module or, to go on as if they did not exist, %s",
		left.Run, len(left.Creates), d.listing(addressesOf(left.Creates)), left.Planned, v1alpha1.ReportImports, unsaved.Report, goOn)
}

// closeJournal ends the matter once the whole module has been applied without creating any of the resources again.
func (d *delivery) closeJournal(succeeded bool) {
	if succeeded && d.whole() && d.ledger.Journal != nil {
		d.settled, d.ledger.Journal = d.ledger.Journal, nil
	}
}

// tellAbandoned names what a closed journal had that was not imported either.
func (d *delivery) tellAbandoned(context.Context) error {
	if left := d.settled.Unsaved(d.state.IDs()); left != nil && len(left.Creates) > 0 {
		d.warn("CreatesAbandoned", "Run %s may have created %s, which neither state nor the module has: remove them by hand", left.Run, d.listing(addressesOf(left.Creates)))
	}
	return nil
}

func addressesOf(creates []record.Create) (addresses []string) {
	for _, create := range creates {
		addresses = append(addresses, create.Address)
	}
	return addresses
}

// importBlocks comments out the blocks whose ID is not known, so that the text is valid as it is.
func importBlocks(creates []record.Create) string {
	var text strings.Builder
	for _, create := range creates {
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
