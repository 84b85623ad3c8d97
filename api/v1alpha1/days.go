package v1alpha1

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"
)

// A duration may begin with a number of days, which metav1.Duration cannot read. So the specs turn days into hours first.
type (
	workspaceFields WorkspaceSpec
	rotationFields  SecretRotationSpec
)

var (
	workspaceDurations = []string{"interval", "timeout", "source.interval", "runner.keepWarm", "windows.duration"}
	rotationDurations  = []string{"interval", "maxAge", "retireAfter", "rollbackAfter", "verify.timeout", "verify.interval"}
	days               = regexp.MustCompile(`"([0-9]{1,4})d([0-9hms]*)"`)
)

// UnmarshalJSON takes a day to be 24 hours. It hides unknown fields from a strict decoder: UnknownFields finds those.
func (s *WorkspaceSpec) UnmarshalJSON(data []byte) error {
	return kjson.UnmarshalCaseSensitivePreserveInts(inHours(data, workspaceDurations...), (*workspaceFields)(s))
}

// UnmarshalJSON is like WorkspaceSpec's.
func (s *SecretRotationSpec) UnmarshalJSON(data []byte) error {
	return kjson.UnmarshalCaseSensitivePreserveInts(inHours(data, rotationDurations...), (*rotationFields)(s))
}

// UnknownFields names what the spec of a Workspace or SecretRotation, given whole as JSON, has and this API lacks.
func UnknownFields(manifest []byte) error {
	var object struct {
		Kind string
		Spec json.RawMessage
	}
	switch err := json.Unmarshal(manifest, &object); {
	case err != nil || object.Spec == nil:
		return err
	case object.Kind == "Workspace":
		return unknownIn[workspaceFields](inHours(object.Spec, workspaceDurations...))
	case object.Kind == "SecretRotation":
		return unknownIn[rotationFields](inHours(object.Spec, rotationDurations...))
	}
	return nil
}

func unknownIn[Spec any](spec []byte) error {
	unknown, err := kjson.UnmarshalStrict(fmt.Appendf(nil, `{"spec":%s}`, spec), &struct {
		Spec Spec `json:"spec"`
	}{})
	return errors.Join(append(unknown, err)...)
}

// inHours rewrites the durations at some dotted paths, which pass through lists. What it cannot read, it leaves to the decoder.
func inHours(data json.RawMessage, paths ...string) json.RawMessage {
	found := days.FindSubmatch(data)
	var (
		items  []json.RawMessage
		fields map[string]json.RawMessage
	)
	switch {
	case found == nil:
	case paths[0] == "" && len(found[0]) == len(data):
		count, _ := strconv.Atoi(string(found[1])) // It has at most four digits.
		return fmt.Appendf(nil, `"%dh%s"`, 24*count, found[2])
	case json.Unmarshal(data, &items) == nil:
		for i := range items {
			items[i] = inHours(items[i], paths...)
		}
		data, _ = json.Marshal(items) // It came from JSON.
	case json.Unmarshal(data, &fields) == nil:
		for _, path := range paths {
			if name, rest, _ := strings.Cut(path, "."); fields[name] != nil {
				fields[name] = inHours(fields[name], rest)
			}
		}
		data, _ = json.Marshal(fields)
	}
	return data
}
