// Package allowlist holds a Workspace's runner pod to what the cluster's administrator allows.
package allowlist

import (
	"cmp"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// Names are allowed as they are or, where one ends in *, with any ending. Nil allows all, and an empty list none.
type Names []string

func (n Names) allow(name string) bool {
	return n == nil || slices.ContainsFunc(n, func(entry string) bool {
		prefix, open := strings.CutSuffix(entry, "*")
		return name == entry || (open && strings.HasPrefix(name, prefix))
	})
}

// Pods lists what a Workspace may ask for. The operator's own defaults are always allowed.
type Pods struct {
	// ServiceAccounts are given as name, or as namespace/name.
	ServiceAccounts, Images, VolumeTypes Names
}

// Check names the first thing in a configuration that is not allowed.
func (p Pods) Check(namespace string, config *v1alpha1.Configuration) error {
	// A prefix of a name must not be taken for that of a namespace, so each form has its own entries.
	account := config.ServiceAccountName
	qualified := func(entry string) bool {
		return strings.Contains(entry, "/") && Names{entry}.allow(namespace+"/"+account)
	}
	if account != "" && !p.ServiceAccounts.allow(account) && !slices.ContainsFunc(p.ServiceAccounts, qualified) {
		return refuse("serviceAccountName", account, "serviceAccounts")
	}
	runner := cmp.Or(config.Runner, &v1alpha1.Runner{})
	if runner.Image != "" && !p.Images.allow(runner.Image) {
		return refuse("runner.image", runner.Image, "images")
	}
	for _, volume := range runner.Volumes {
		if kind := typeOf(volume); !p.VolumeTypes.allow(kind) {
			return refuse("the type of volume "+volume.Name, kind, "volumeTypes")
		}
		if volume.Image != nil && !p.Images.allow(volume.Image.Reference) {
			return refuse("the image of volume "+volume.Name, volume.Image.Reference, "images")
		}
	}
	return nil
}

func typeOf(v v1alpha1.Volume) string {
	for kind, set := range map[string]bool{
		"emptyDir": v.EmptyDir != nil, "configMap": v.ConfigMap != nil, "secret": v.Secret != nil, "projected": v.Projected != nil,
		"csi": v.CSI != nil, "image": v.Image != nil, "persistentVolumeClaim": v.PersistentVolumeClaim != nil,
	} {
		if set {
			return kind
		}
	}
	return ""
}

func refuse(field, value, list string) error {
	return failure.Permanent(v1alpha1.ReasonNotAllowed,
		"%s is %q, which this cluster does not allow: change it, or ask an administrator to add it to the chart's allowed.%s", field, value, list)
}
