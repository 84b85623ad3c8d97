// Package contract is what the operator and a runner agree on: what each kind of Run may do, and the report
// through which a runner says what it did. A runner shares its pod and its token with code that a tenant chose,
// so its Role is made from the first, and the second is checked against it.
package contract

import "github.com/silken-operator/silken/api/v1alpha1"

// Kind is a Run's type, with the Runs that only plan told apart from those that apply.
type Kind string

// The kinds of Run.
const (
	Apply   Kind = "Apply"
	Rotate  Kind = "Rotate"
	Renew   Kind = "Renew"
	Destroy Kind = "Destroy"
	// Replace is an operation that applies the whole module, and Partial one with targets or refreshOnly.
	Replace Kind = "Replace"
	Partial Kind = "Partial"
	// PlanApply is an Apply under approval: Never, and PlanOther an operation, a renewal or a destroy under it.
	PlanApply Kind = "PlanApply"
	PlanOther Kind = "PlanOther"
	// Rehearsal stands in for an Apply, a Rotate or an operation, and stops where that would first write.
	Rehearsal Kind = "Rehearsal"
	// PlanRef plans code that nobody has approved.
	PlanRef Kind = "PlanRef"
	// PullRequest plans code that anybody may have written, with inputs that the operator has chosen for it.
	PullRequest Kind = "PullRequest"
	Trail       Kind = "Trail"
	Outputs     Kind = "Outputs"
	Warm        Kind = "Warm"
)

// Rights say what a kind of Run may read, write and report. Every kind reads its inputs and the record.
type Rights struct {
	// Plan lets it run the module's providers, and report a plan.
	Plan bool
	// Write lets it change resources, state, the record and the rescue Secrets, and wait for approval to.
	Write bool
	// Deliver lets it report which values the sinks hold, and what state stores.
	Deliver bool
	// Whole lets it report that the module and its variables are applied in full.
	Whole bool
	// Outputs lets it hand the outputs over.
	Outputs bool
	// AffectsStatus makes its result the Workspace's. Such a Run also releases a lock that a person names.
	AffectsStatus bool
	// KeepPod lets its pod take the Workspace's next Run.
	KeepPod bool
	// KeepSchemas lets it write the providers' schemas that later Runs are served.
	KeepSchemas bool
	// Preview makes its plan one for a reviewer, which no gate holds and no policy fails.
	Preview bool
	// Done is the message of its success.
	Done string
}

const applied, operated = "the module is applied", "the operation is done"

var rights = map[Kind]Rights{
	Apply:       {Plan: true, Write: true, Deliver: true, Whole: true, Outputs: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: applied},
	Replace:     {Plan: true, Write: true, Deliver: true, Whole: true, Outputs: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: operated},
	Partial:     {Plan: true, Write: true, Deliver: true, Outputs: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: operated},
	Rotate:      {Plan: true, Write: true, Deliver: true, Outputs: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: "the new values are delivered"},
	Renew:       {Plan: true, Write: true, Deliver: true, Outputs: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: "the slot is renewed"},
	Destroy:     {Plan: true, Write: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: "the resources are destroyed"},
	PlanApply:   {Plan: true, Outputs: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: "the plan has no changes"},
	PlanOther:   {Plan: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true, Done: "the plan has no changes"},
	Rehearsal:   {Plan: true, AffectsStatus: true, KeepPod: true, KeepSchemas: true},
	PlanRef:     {Plan: true, Preview: true, Done: operated},
	PullRequest: {Plan: true, Preview: true, Done: "the pull request is planned"},
	Trail:       {Done: "the trail is written"},
	Outputs:     {Outputs: true, AffectsStatus: true, KeepPod: true, Done: "the outputs are read"},
	Warm:        {KeepPod: true, Done: "the runner is ready"},
}

// KindOf tells a Run's kind from its spec, which only the operator writes.
func KindOf(spec *v1alpha1.RunSpec) Kind {
	op, never := spec.Operation, spec.Configuration.Approval == v1alpha1.ApprovalNever
	switch {
	case op != nil && op.PlanRef != "":
		return PlanRef
	case never && spec.Type == v1alpha1.RunApply:
		return PlanApply
	case never && (spec.Type == v1alpha1.RunOperate || spec.Type == v1alpha1.RunRenew || spec.Type == v1alpha1.RunDestroy):
		return PlanOther
	case spec.Rehearsal && (spec.Type == v1alpha1.RunApply || spec.Type == v1alpha1.RunRotate || spec.Type == v1alpha1.RunOperate):
		return Rehearsal
	case spec.Type != v1alpha1.RunOperate:
		return Kind(spec.Type)
	case op != nil && (len(op.Targets) > 0 || op.RefreshOnly):
		return Partial
	}
	return Replace
}

// RightsOf returns a Run's row of the table.
func RightsOf(spec *v1alpha1.RunSpec) Rights { return rights[KindOf(spec)] }
