package contract

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const (
	// Version is that of this contract. A runner is started with it, so that one of another release refuses at once.
	Version = "3"
	// MintedKey holds, in its Secret, the outputs of minted slots: a JSON object of their texts, by name.
	MintedKey = "outputs.json"
	// MaxReportSize leaves room, in a Run and in its Workspace, for the spec.
	MaxReportSize = 512 << 10
	// MaxRescueParts is the API's limit on the Secrets of a rescued state.
	MaxRescueParts = 200
	// maxOtherPlans is the API's limit too.
	maxOtherPlans = 8
	// Listed bounds each list of addresses, and the warnings.
	Listed = 50
)

// ReportKey holds a Run's report in its pod's ConfigMap. A write that is repeated late is thus never taken for the next Run's.
func ReportKey(run string) string { return run + ".json" }

// Report is all that a runner tells the operator. Each one replaces the last. Its fields are those of a Run's status.
type Report struct {
	// Host says which pod speaks. Its first report claims the Run.
	Host  string            `json:"host"`
	Phase v1alpha1.RunPhase `json:"phase"`
	// Reason and Message explain the phase. While the Run is Running, they tell of trouble.
	Reason    v1alpha1.Reason `json:"reason,omitempty"`
	Message   string          `json:"message,omitempty"`
	Permanent bool            `json:"permanent,omitempty"`

	Digest        string             `json:"digest,omitempty"`
	EngineVersion string             `json:"engineVersion,omitempty"`
	Lineage       string             `json:"lineage,omitempty"`
	Timings       v1alpha1.Timings   `json:"timings,omitzero"`
	Warnings      []v1alpha1.Warning `json:"warnings,omitempty"`
	RescueParts   int32              `json:"rescueParts,omitempty"`
	OtherPlans    []v1alpha1.Plan    `json:"otherPlans,omitempty"`

	RecordOpened bool `json:"recordOpened,omitempty"`
	StateExists  bool `json:"stateExists,omitempty"`
	ApplyStarted bool `json:"applyStarted,omitempty"`
	Applied      bool `json:"applied,omitempty"`
	Renewed      bool `json:"renewed,omitempty"`
	OutputsReady bool `json:"outputsReady,omitempty"`
	MayHoldLock  bool `json:"mayHoldLock,omitempty"`
	Warm         bool `json:"warm,omitempty"`

	v1alpha1.Obstacles
	v1alpha1.Findings
}

// Encode writes a report. One that would be too large keeps its counts and loses its lists of addresses.
func (r Report) Encode() (string, error) {
	r.Warnings = r.Warnings[:min(len(r.Warnings), Listed)]
	encoded, err := json.Marshal(r)
	if err != nil || len(encoded) <= MaxReportSize {
		return string(encoded), err
	}
	r.Findings = *r.Findings.DeepCopy()
	for i := range r.Rotations {
		r.Rotations[i].Sinks, r.Rotations[i].PassedOver, r.Rotations[i].Unwatched = []string{}, nil, nil
	}
	if r.Plan != nil {
		r.Plan.Addresses, r.Plan.Actions, r.Plan.Destroys, r.Plan.Writes, r.Plan.Stores = nil, nil, nil, nil, nil
	}
	for i, plan := range r.OtherPlans {
		r.OtherPlans[i] = v1alpha1.Plan{ID: plan.ID, Add: plan.Add, Change: plan.Change, Destroy: plan.Destroy}
	}
	if r.Audit != nil {
		r.Audit.Secrets = nil
	}
	encoded, err = json.Marshal(r)
	return string(encoded), err
}

// Parse reads a report and drops what its Run cannot have done. No error quotes the text.
func Parse(text string, spec *v1alpha1.RunSpec) (*Report, error) {
	if len(text) > MaxReportSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), MaxReportSize)
	}
	r := &Report{}
	if json.Unmarshal([]byte(text), r) != nil {
		return nil, errors.New("it is not the JSON of a report")
	}
	rights := RightsOf(spec)
	possible := map[v1alpha1.RunPhase]bool{
		v1alpha1.RunRunning: true, v1alpha1.RunSucceeded: true, v1alpha1.RunFailed: true,
		v1alpha1.RunHeld: rights.Plan && rights.AffectsStatus, v1alpha1.RunWaiting: rights.Write && r.Plan != nil,
	}
	switch {
	case !possible[r.Phase]:
		return nil, errors.New("this Run cannot be in the phase that it gives")
	case r.Phase != v1alpha1.RunRunning && r.Reason == "":
		return nil, errors.New("it gives no reason")
	case len(r.Warnings) > Listed || r.RescueParts < 0 || r.RescueParts > MaxRescueParts:
		return nil, errors.New("it has too many warnings, or asks for too many Secrets")
	}
	r.confine(rights)
	r.Renewed = r.Renewed && r.ApplyStarted && KindOf(spec) == Renew
	if state := spec.Configuration.State; !rights.Write && (spec.PreviousRecordStore != nil || (state != nil && state.MovedFrom != nil)) {
		// The Workspace would take the record, or the state, to have moved.
		r.RecordOpened = false
	}
	return r, nil
}

func (r *Report) confine(rights Rights) {
	if !rights.Plan {
		r.Plan = nil
	}
	if !rights.Write {
		r.ApplyStarted, r.MayHoldLock, r.RescueParts, r.Unsaved, r.OtherPlans = false, false, 0, nil, nil
	}
	if !rights.Deliver {
		r.Rotations, r.Delivered, r.Audit = nil, nil, nil
	}
	if !rights.AffectsStatus {
		r.RecordOpened, r.StateExists, r.Lineage, r.Lock, r.Module = false, false, "", nil, nil
	}
	r.Applied = r.Applied && r.ApplyStarted && rights.Whole
	r.OutputsReady = r.OutputsReady && rights.Outputs
	r.Warm = r.Warm && r.Phase.Ended() && rights.KeepPod
}

// Fill copies the findings into a Run's status. The phase, the conditions, the pod and the times are the operator's to set.
func (r *Report) Fill(status *v1alpha1.RunStatus) {
	status.Digest, status.EngineVersion, status.Lineage = r.Digest, r.EngineVersion, r.Lineage
	status.Timings, status.Warnings, status.Obstacles, status.Findings = &r.Timings, r.Warnings, r.Obstacles, r.Findings
	status.RecordOpened, status.StateExists, status.Applied = r.RecordOpened, r.StateExists, r.Applied
	status.OtherPlans = r.OtherPlans[:min(len(r.OtherPlans), maxOtherPlans)]
	status.OutputsReady, status.MayHoldLock, status.Warm = r.OutputsReady, r.MayHoldLock, r.Warm
	// What the operator has acted on cannot be taken back.
	status.ApplyStarted, status.RescueParts = status.ApplyStarted || r.ApplyStarted, max(status.RescueParts, r.RescueParts)
	status.Renewed = status.Renewed || r.Renewed
}
