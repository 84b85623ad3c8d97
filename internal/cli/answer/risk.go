package answer

import (
	"regexp"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

var offered = regexp.MustCompile(regexp.QuoteMeta(v1alpha1.AcknowledgeAnnotation) + `=([\w:/.-]*\w)`)

// Risk is the value of silken.dev/acknowledge that a Workspace is waiting for, or nothing.
func Risk(ws *v1alpha1.Workspace) string {
	reason, message, _ := condition.Explanation(ws.Status.Conditions)
	if match := offered.FindStringSubmatch(message); match != nil && reason == v1alpha1.ReasonStateNotOwned {
		return match[1]
	}
	if unsaved := ws.Status.Unsaved; unsaved != nil {
		return unsaved.ID
	}
	return ""
}
