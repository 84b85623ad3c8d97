package module

import "github.com/zclconf/go-cty/cty"

// Evaluation is a traced Config with values for its variables. It works out each answer once, however many
// sources ask about a sink, so callers must not change what it returns.
type Evaluation struct {
	config       *Config
	constants    constants
	forecasts    map[Sink]Forecast
	surroundings map[sinkKey]Surroundings
}

// Given evaluates c once it has been traced. values has the ordinary root variables that are set; the others have their defaults.
func (c *Config) Given(values map[string]cty.Value) *Evaluation {
	return &Evaluation{
		config: c, constants: constants{given: values, memo: map[string]cty.Value{}, patterns: map[formula]string{}},
		forecasts: map[Sink]Forecast{}, surroundings: map[sinkKey]Surroundings{},
	}
}

// remember computes the value of a key unless memo has it.
func remember[K comparable, V any](memo map[K]V, key K, compute func() V) V {
	v, known := memo[key]
	if !known {
		v = compute()
		memo[key] = v
	}
	return v
}
