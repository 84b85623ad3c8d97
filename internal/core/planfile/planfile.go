// Package planfile reads a saved plan as the engine prints it in JSON.
package planfile

import (
	"encoding/json"
	"errors"
	"strings"
)

// Plan is what `tofu show -json` prints of a saved plan. Its values can be secrets. They stay as the engine
// wrote them, which terraform-json's types would not allow, because a plan's ID is a digest of those bytes.
type Plan struct {
	Format    string                  `json:"format_version"`
	Resources []Resource              `json:"resource_changes"`
	Drift     []Resource              `json:"resource_drift"`
	Outputs   map[string]OutputChange `json:"output_changes"`
	// Planned is nil in what `show -json` prints of a state.
	Planned *struct{} `json:"planned_values"`
	Prior   struct {
		Values struct {
			Root PriorModule `json:"root_module"`
		}
	} `json:"prior_state"`
	Configuration struct {
		Root ConfigModule `json:"root_module"`
	}
}

// Resource is one resource instance of a plan.
type Resource struct {
	Address, Mode, Type, Name, Deposed string
	Module                             string `json:"module_address"`
	Provider                           string `json:"provider_name"`
	Previous                           string `json:"previous_address"`
	Reason                             string `json:"action_reason"`
	Change                             Change
	// Values and Sensitive are set in the prior state, in place of Change.
	Values    json.RawMessage
	Sensitive json.RawMessage `json:"sensitive_values"`
}

// Change is what a plan does to an instance or an output.
type Change struct {
	Actions                  []string
	Before, After, Importing json.RawMessage
	Unknown                  json.RawMessage     `json:"after_unknown"`
	Sensitive                json.RawMessage     `json:"after_sensitive"`
	WasSensitive             json.RawMessage     `json:"before_sensitive"`
	ReplacePaths             [][]json.RawMessage `json:"replace_paths"`
}

// OutputChange is an output's change together with its text.
type OutputChange struct {
	Change
	Text string
}

// UnmarshalJSON keeps the text.
func (o *OutputChange) UnmarshalJSON(text []byte) error {
	o.Text = string(text)
	return json.Unmarshal(text, &o.Change)
}

// PriorModule is a module instance in the state that a plan starts from.
type PriorModule struct {
	Resources []Resource
	Children  []PriorModule `json:"child_modules"`
}

// ConfigModule is a module as it is written.
type ConfigModule struct {
	Outputs   map[string]struct{ Sensitive bool }
	Resources []struct {
		Address     string
		Expressions json.RawMessage
	}
	Calls map[string]struct{ Module ConfigModule } `json:"module_calls"`
}

// Parse reads a plan. It does not pass the parser's error on, since that may quote the input.
func Parse(shown []byte) (*Plan, error) {
	plan := &Plan{}
	if json.Unmarshal(shown, plan) != nil || !strings.HasPrefix(plan.Format, "1.") {
		return nil, errors.New("the engine printed a plan that is not JSON of plan format 1")
	}
	return plan, nil
}
