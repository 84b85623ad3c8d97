package contract

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

var apply = &v1alpha1.RunSpec{Type: v1alpha1.RunApply}

// boast claims all that a report can.
func boast() Report {
	return Report{
		Host: "h", Phase: v1alpha1.RunSucceeded, Reason: "Succeeded", Message: "m", Permanent: true, Digest: "d", EngineVersion: "1", Lineage: "l",
		Timings: v1alpha1.Timings{Plan: 1}, Warnings: []v1alpha1.Warning{{}}, RescueParts: 1, OtherPlans: []v1alpha1.Plan{{}},
		RecordOpened: true, StateExists: true, ApplyStarted: true, Applied: true, Renewed: true, OutputsReady: true, MayHoldLock: true, Warm: true,
		Obstacles: v1alpha1.Obstacles{Lock: &v1alpha1.StateLock{}, Unsaved: &v1alpha1.UnsavedCreates{}},
		Findings:  v1alpha1.Findings{Plan: &v1alpha1.Plan{}, Rotations: []v1alpha1.Rotation{{}}, Delivered: []v1alpha1.SourceValue{{}}, Audit: &v1alpha1.Audit{}, Module: &v1alpha1.ModuleOutline{}},
	}
}

func TestEachKindOfRunIsBelievedOnlyInWhatItMayDo(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Report]()) {
		if reflect.ValueOf(boast()).FieldByIndex(field.Index).IsZero() {
			t.Errorf("the test does not claim %s", field.Name)
		}
	}
	const (
		state   = "lineage lock module recordOpened stateExists warm "
		write   = state + "plan applyStarted mayHoldLock otherPlans rescueParts unsaved "
		deliver = write + "rotations delivered audit outputsReady "
		never   = "configuration: {approval: Never}"
	)
	for spec, believed := range map[string]string{
		"type: Apply": deliver + "applied",
		"type: Operate, operation: {replace: [a]}":      deliver + "applied",
		"type: Operate, operation: {targets: [a]}":      deliver,
		"type: Operate, operation: {refreshOnly: true}": deliver,
		"type: Rotate":                            deliver,
		"type: Rotate, " + never:                  deliver,
		"type: Renew":                             deliver + "renewed",
		"type: Renew, " + never:                   state + "plan",
		"type: Destroy":                           write,
		"type: Apply, " + never:                   state + "plan outputsReady",
		"type: Destroy, " + never:                 state + "plan",
		"type: Operate, operation: {}, " + never:  state + "plan",
		"type: Apply, rehearsal: true":            state + "plan",
		"type: Operate, rehearsal: true":          state + "plan",
		"type: Rotate, rehearsal: true, " + never: state + "plan",
		"type: Apply, rehearsal: true, " + never:  state + "plan outputsReady",
		"type: Destroy, rehearsal: true":          write,
		"type: Outputs":                           state + "outputsReady",
		"type: Operate, operation: {planRef: pr}": "plan",
		"type: Outputs, previousRecordStore: {}":  "lineage lock module stateExists warm outputsReady",
		"type: PullRequest":                       "plan",
		"type: Trail":                             "",
		"type: Warm":                              "warm",
	} {
		run, fields := &v1alpha1.Run{}, map[string]json.RawMessage{}
		text, err := boast().Encode()
		must(t, err, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &run.Spec))
		report, err := Parse(text, &run.Spec)
		must(t, err)
		report.Fill(&run.Status)
		status, err := json.Marshal(run.Status)
		must(t, err, json.Unmarshal(status, &fields))
		want := strings.Fields("digest engineVersion timings warnings " + believed)
		if slices.Sort(want); !slices.Equal(slices.Sorted(maps.Keys(fields)), want) {
			t.Errorf("%s: got %v, want %v", spec, slices.Sorted(maps.Keys(fields)), want)
		}
	}
}

func TestAReportThatIsNoUseIsRefusedAndNotQuoted(t *testing.T) {
	for _, text := range []string{
		"canary", "null", `{"phase":"Pending"}`, `{"phase":"Cancelled","reason":"canary"}`, `{"phase":"Succeeded"}`, `{"phase":"Waiting","reason":"canary"}`,
		`{"phase":"Running","lock":{"since":"2026-01-01t00:00:00z"}}`, `{"phase":"Running","plan":{"add":3000000000}}`,
		`{"phase":"Running","rescueParts":201}`, `{"phase":"Running","rescueParts":-1}`,
		`{"phase":"Running","warnings":[` + strings.Repeat("{},", Listed) + `{}]}`,
		`{"phase":"Running","message":"` + strings.Repeat("canary", MaxReportSize/6) + `"}`,
	} {
		if _, err := Parse(text, apply); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.80s gave %v", text, err)
		}
	}
	for _, phase := range []string{"Waiting", "Held"} {
		text := `{"phase":"` + phase + `","reason":"AwaitingApproval","plan":{}}`
		if _, err := Parse(text, &v1alpha1.RunSpec{Type: v1alpha1.RunOperate, Operation: &v1alpha1.Operation{PlanRef: "pr"}}); err == nil {
			t.Errorf("a plan of another ref is %s", phase)
		}
		_, err := Parse(text, apply)
		must(t, err)
	}
}

func TestTheReportOfAHugeModuleKeepsItsCountsAndFits(t *testing.T) {
	report := boast()
	report.Warnings, report.Rotations = make([]v1alpha1.Warning, 500), nil
	for i := range 300 {
		sinks := slices.Repeat([]string{strings.Repeat("module.m.", 10)}, Listed)
		report.Rotations = append(report.Rotations, v1alpha1.Rotation{Source: fmt.Sprint("var.v", i), Sinks: sinks, SinkCount: 70})
	}
	text, err := report.Encode()
	must(t, err)
	parsed, err := Parse(text, apply)
	must(t, err)
	if len(parsed.Rotations) != 300 || parsed.Rotations[299].SinkCount != 70 || len(report.Rotations[0].Sinks) != Listed {
		t.Errorf("got %d rotations, the last %+v", len(parsed.Rotations), parsed.Rotations[len(parsed.Rotations)-1])
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
