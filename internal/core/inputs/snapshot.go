// Package inputs reads the Secrets and ConfigMaps that a Workspace names. The controllers and the runner
// share it, so that they agree on what the values are and on their fingerprints.
package inputs

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Snapshot is every input of a run at one moment. Each object is read once.
type Snapshot struct {
	// Vars are the ordinary variables that have a valueFrom, by name.
	Vars map[string]Value
	// Ephemeral are the ephemeral variables that come from Secrets, by name.
	Ephemeral map[string]Value
	// Env is the environment from env and envFrom, by name.
	Env map[string]Value

	SourceAuth, StateAuth map[string]secret.Value
	StateKey, EarlierKey  secret.Value
}

// Value is one input.
type Value struct {
	// Text is the value, unless Map is set.
	Text secret.Value
	// Map is a whole Secret. It is nil for any other input.
	Map map[string]secret.Value
	// JSON is true if Text is JSON whatever the variable's type.
	JSON bool
	// Origin says where the value is from, for messages: `key "password" of Secret "db"`.
	Origin string
	// Secret is true if the value is from a Secret.
	Secret bool
	// rewrites are the tokens by which its Secret has asked for an unchanged value to be delivered again.
	rewrites string
}

// Source is the name that an ephemeral variable has in records and status.
func Source(variable string) string { return "var." + variable }

// Fingerprints identifies the value of each ephemeral variable, by source.
func (s *Snapshot) Fingerprints(key secret.Key) map[string]string {
	prints := make(map[string]string, len(s.Ephemeral))
	for name, value := range s.Ephemeral {
		prints[Source(name)] = value.fingerprint(key, Source(name))
	}
	return prints
}

// TargetDigest changes whenever the target does. Only the controller computes it,
// since a runner of another release may know other fields.
func TargetDigest(key secret.Key, target v1alpha1.Target) (string, error) {
	// Where a value is read from does not matter, and neither does how often the source is polled.
	target.Staged = nil
	target.Configuration.Source.Interval = nil
	encoded, err := json.Marshal(target)
	return key.Fingerprint("target", secret.New(string(encoded))), err
}

// Digest changes whenever the target, or any value that it reads, does.
func (s *Snapshot) Digest(key secret.Key, targetDigest string) string {
	parts := []secret.Value{secret.New(targetDigest), s.StateKey, s.EarlierKey}
	for _, group := range []map[string]Value{
		s.Vars, s.Ephemeral, s.Env,
		{"source": {Map: s.SourceAuth}, "state": {Map: s.StateAuth}},
	} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			parts = append(parts, secret.New(group[name].fingerprint(key, name)))
		}
	}
	return key.Fingerprint("digest", parts...)
}

// Basis changes with the module and its ordinary inputs, and not with a rotation, a credential or how runs are done.
func (s *Snapshot) Basis(key secret.Key, target v1alpha1.Target) (string, error) {
	config := &target.Configuration
	target.Triggers, config.Gates, config.Runner, config.Timeout = nil, v1alpha1.Gates{}, nil, nil
	target.Rehearsal, target.Policies = false, nil
	config.Providers, config.Engine, config.ServiceAccountName = nil, nil, ""
	config.Strict, config.RecordStore, config.WriteOutputsToSecret = nil, nil, nil
	targetDigest, err := TargetDigest(key, target)
	settings := maps.Clone(s.Env)
	maps.DeleteFunc(settings, func(_ string, value Value) bool { return value.Secret })
	return (&Snapshot{Vars: s.Vars, Env: settings}).Digest(key, targetDigest), err
}

// Secrets lists every value that came from a Secret, for the redactor.
func (s *Snapshot) Secrets() []secret.Value {
	values := []secret.Value{s.StateKey, s.EarlierKey}
	values = slices.AppendSeq(values, maps.Values(s.SourceAuth))
	values = slices.AppendSeq(values, maps.Values(s.StateAuth))
	for _, group := range []map[string]Value{s.Vars, s.Ephemeral, s.Env} {
		for _, value := range group {
			if value.Secret {
				values = slices.AppendSeq(append(values, value.Text), maps.Values(value.Map))
			}
		}
	}
	return values
}

func (v Value) fingerprint(key secret.Key, purpose string) string {
	parts := []secret.Value{v.Text}
	for _, name := range slices.Sorted(maps.Keys(v.Map)) {
		parts = append(parts, secret.New(name), v.Map[name])
	}
	if v.rewrites != "" {
		parts = append(parts, secret.New(v.rewrites))
	}
	return key.Fingerprint(purpose, parts...)
}
