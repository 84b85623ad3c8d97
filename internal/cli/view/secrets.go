package view

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/text"
)

// Secret is one secret's way through a Workspace: where it comes from, its source in the module, and its sinks.
type Secret struct {
	v1alpha1.Rotation `json:",inline"`

	// Secret and Key are what a variable reads. Key is empty if it reads the whole Secret.
	Secret string `json:"secret,omitempty"`
	Key    string `json:"key,omitempty"`
	// Audience is that of a ServiceAccount token.
	Audience string `json:"audience,omitempty"`
	// Ephemeral is false for an ordinary variable, whose value can reach state.
	Ephemeral bool       `json:"ephemeral"`
	RotatedBy []Schedule `json:"rotatedBy,omitempty"`
}

// Schedule is a SecretRotation.
type Schedule struct {
	Name             string       `json:"name"`
	Suspended        bool         `json:"suspended,omitempty"`
	NextRotationTime *metav1.Time `json:"nextRotationTime,omitempty"`
}

// Secrets joins a Workspace's spec, its status and the SecretRotations that feed it.
func Secrets(ws *v1alpha1.Workspace, rotations []v1alpha1.SecretRotation) []Secret {
	secrets := declared(ws.Spec.Configuration)
	for _, found := range ws.Status.Rotations {
		if at := slices.IndexFunc(secrets, func(s Secret) bool { return s.Source == found.Source }); at >= 0 {
			secrets[at].Rotation = found
		} else {
			secrets = append(secrets, Secret{Rotation: found, Ephemeral: true})
		}
	}
	for i := range secrets {
		secret := &secrets[i]
		secret.Sinks = append([]string{}, secret.Sinks...)
		for _, rotation := range rotations {
			if rotates(&rotation, ws, secret.Source) {
				secret.RotatedBy = append(secret.RotatedBy, Schedule{rotation.Name, rotation.Spec.Suspend, rotation.Status.NextRotationTime})
			}
		}
	}
	return secrets
}

func declared(config v1alpha1.Configuration) []Secret {
	secrets := []Secret{}
	for _, v := range config.EphemeralVars {
		secret := Secret{Rotation: v1alpha1.Rotation{Source: inputs.Source(v.Name)}, Ephemeral: true}
		switch {
		case v.SecretKeyRef != nil:
			secret.Secret, secret.Key = v.SecretKeyRef.Name, v.SecretKeyRef.Key
		case v.SecretRef != nil:
			secret.Secret = v.SecretRef.Name
		case v.ServiceAccountToken != nil:
			secret.Audience = v.ServiceAccountToken.Audience
		}
		secrets = append(secrets, secret)
	}
	for _, v := range config.Vars {
		if v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil {
			ref := v.ValueFrom.SecretKeyRef
			secrets = append(secrets, Secret{Rotation: v1alpha1.Rotation{Source: inputs.Source(v.Name)}, Secret: ref.Name, Key: ref.Key})
		}
	}
	return secrets
}

func rotates(rotation *v1alpha1.SecretRotation, ws *v1alpha1.Workspace, source string) bool {
	reads := func(key *v1alpha1.KeyReference) bool {
		return key != nil && slices.ContainsFunc(rotation.Spec.Generate.Keys(*key), func(key v1alpha1.KeyReference) bool {
			return slices.Contains(inputs.Readers(ws.Spec.Configuration, key), source)
		})
	}
	resource := rotation.Spec.EphemeralResource
	return rotation.Namespace == ws.Namespace &&
		(reads(rotation.Spec.SecretKeyRef) || slices.ContainsFunc(rotation.Spec.Slots, func(slot v1alpha1.Slot) bool { return reads(slot.SecretKeyRef) }) ||
			(resource != nil && resource.Workspace == ws.Name && resource.Address == source))
}

// from is empty for a value that the module makes itself.
func (s Secret) from() string {
	switch {
	case s.Key != "":
		return text.Line("Secret " + s.Secret + "/" + s.Key)
	case s.Secret != "":
		return text.Line("Secret " + s.Secret)
	case s.Audience != "":
		return text.Line("token for " + s.Audience)
	}
	return ""
}

func (s Secret) version(style text.Style) string {
	switch {
	case s.PendingVersion > 0:
		return style.Warn(fmt.Sprintf("%d (delivering %d)", s.Version, s.PendingVersion))
	case s.Version > 0:
		return fmt.Sprint(s.Version)
	}
	return "-"
}

// sinkLines has at least one line.
func (s Secret) sinkLines(style text.Style, limit int) []string {
	var lines []string
	for _, sink := range s.Sinks[:min(len(s.Sinks), limit)] {
		lines = append(lines, cell(sink))
	}
	switch more := int(s.SinkCount) - len(lines); {
	case more > 0:
		lines = append(lines, style.Faint(fmt.Sprintf("and %d more", more)))
	case !s.Ephemeral:
		lines = append(lines, style.Warn("not ephemeral: can reach state"))
	case len(lines) == 0:
		lines = append(lines, style.Faint("no known sink"))
	}
	return lines
}
