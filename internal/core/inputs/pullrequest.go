package inputs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// A Role cannot grant less than a whole Secret. So a PullRequest Run may read none of the Workspace's,
// and the operator packs what it is to have into one of its own, which goes when the Run ends.

const packedKey = "inputs.json"

// Whole reads a Secret that a field of a spec names.
func Whole(ctx context.Context, from client.Reader, namespace, name, field string) (map[string]secret.Value, error) {
	o := object{kindSecret, name}
	r := reader{answers: map[object]answer{o: o.read(ctx, from, namespace)}}
	return r.whole(o, published, field)
}

// Withhold puts a stand-in in the place of each ephemeral variable that is not among the logins.
func (s *Snapshot) Withhold(logins []string) {
	for name, value := range s.Ephemeral {
		if slices.Contains(logins, name) {
			continue
		}
		value.Text, value.Map = standIn(value.Text), maps.Clone(value.Map)
		for key, text := range value.Map {
			value.Map[key] = standIn(text)
		}
		s.Ephemeral[name] = value
	}
}

// standIn keeps the shape of JSON, which the variable's type may ask for.
func standIn(value secret.Value) secret.Value {
	var tree any
	if json.Unmarshal([]byte(value.Trimmed().Reveal()), &tree) != nil {
		tree = ""
	}
	tree = scramble(tree)
	if text, isText := tree.(string); isText {
		return secret.New(text)
	}
	encoded, _ := json.Marshal(tree) // It came from JSON.
	return secret.New(string(encoded))
}

func scramble(tree any) any {
	switch parts := tree.(type) {
	case map[string]any:
		for key, part := range parts {
			parts[key] = scramble(part)
		}
	case []any:
		for i, part := range parts {
			parts[i] = scramble(part)
		}
	case string:
		// It passes the usual checks of a password.
		return "Stand-in-0" + rand.Text()
	case float64:
		return 1234567890
	case bool:
		return false
	}
	return tree
}

// Holds reports whether a value is, or is part of, any of the snapshot's secrets.
func (s *Snapshot) Holds(value secret.Value) bool {
	text := value.Trimmed().Reveal()
	return text != "" && slices.ContainsFunc(s.Secrets(), func(given secret.Value) bool { return strings.Contains(given.Reveal(), text) })
}

// packed is a Snapshot with its values revealed, by group and name.
type packed map[string]map[string]packedValue

type packedValue struct {
	Text         []byte
	Map          map[string][]byte
	Origin       string
	JSON, Secret bool
}

// Pack is the data of the Secret that Unpack reads.
func (s *Snapshot) Pack() map[string][]byte {
	all := packed{}
	for group, values := range map[string]map[string]Value{"vars": s.Vars, "ephemeral": s.Ephemeral, "env": s.Env, "credentials": {
		"source": {Map: s.SourceAuth}, "state": {Map: s.StateAuth}, "key": {Text: s.StateKey}, "earlierKey": {Text: s.EarlierKey},
	}} {
		all[group] = map[string]packedValue{}
		for name, value := range values {
			p := packedValue{Text: []byte(value.Text.Reveal()), Origin: value.Origin, JSON: value.JSON, Secret: value.Secret}
			if value.Map != nil {
				p.Map = map[string][]byte{}
			}
			for key, text := range value.Map {
				p.Map[key] = []byte(text.Reveal())
			}
			all[group][name] = p
		}
	}
	encoded, _ := json.Marshal(all) // It has only text, bytes and flags.
	return map[string][]byte{packedKey: encoded}
}

// Unpack reads the inputs of a PullRequest Run.
func Unpack(ctx context.Context, from client.Reader, run *v1alpha1.Run) (*Snapshot, error) {
	var holder corev1.Secret
	if err := from.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: names.Inputs(run.Name)}, &holder); err != nil {
		return nil, err
	}
	var all packed
	if json.Unmarshal(holder.Data[packedKey], &all) != nil {
		return nil, failure.New(v1alpha1.ReasonValueInvalid, "Secret %q does not hold a Run's inputs", holder.Name)
	}
	open := func(group string) map[string]Value {
		values := map[string]Value{}
		for name, p := range all[group] {
			value := Value{Text: secret.New(string(p.Text)), Origin: p.Origin, JSON: p.JSON, Secret: p.Secret}
			if p.Map != nil {
				value.Map = secret.Map(p.Map)
			}
			values[name] = value
		}
		return values
	}
	credentials := open("credentials")
	return &Snapshot{
		Vars: open("vars"), Ephemeral: open("ephemeral"), Env: open("env"),
		SourceAuth: credentials["source"].Map, StateAuth: credentials["state"].Map, StateKey: credentials["key"].Text, EarlierKey: credentials["earlierKey"].Text,
	}, nil
}
