package view

import (
	"fmt"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/text"
	"github.com/silken-operator/silken/internal/core/condition"
)

// Obstacle is what a person should read before releasing a lock or accepting a risk.
func Obstacle(ws *v1alpha1.Workspace, style text.Style) string {
	reason, message, _ := condition.Explanation(ws.Status.Conditions)
	rows := [][]string{{"Workspace:", cell(ws.Namespace + "/" + ws.Name)}}
	if lock := ws.Status.Lock; lock != nil {
		rows = append(rows, []string{"Lock ID:", cell(lock.ID)}, []string{"Holder:", cell(lock.Who)})
		if lock.Since != nil {
			rows = append(rows, []string{"Since:", lock.Since.UTC().Format(time.RFC3339)})
		}
	}
	if unsaved := ws.Status.Unsaved; unsaved != nil {
		for _, resource := range unsaved.Resources {
			rows = append(rows, []string{"May exist:", cell(resource.Address + " " + resource.ID)})
		}
		if more := int(unsaved.Count) - len(unsaved.Resources); more > 0 {
			rows = append(rows, []string{"", fmt.Sprintf("and %d more", more)})
		}
	}
	return style.Bad(cell(reason)) + "\n" + indented("  ", message) + "\n" + text.Table("", rows)
}
