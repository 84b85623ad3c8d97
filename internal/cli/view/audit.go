package view

import (
	"cmp"
	"fmt"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/text"
)

// generalFixes are for the secrets of which the provider's schema suggests nothing better.
var generalFixes = map[v1alpha1.StoredSecretKind]string{
	v1alpha1.SensitiveAttribute: "no write-only form is known: set state.encryption",
	v1alpha1.SensitiveOutput:    "remove the output, and send the value to a write-only attribute",
	v1alpha1.SecretLookingName:  "if it is a secret, send it to a write-only attribute instead",
}

// Audit is the secrets in the state of several Workspaces.
type Audit struct {
	Count      int32            `json:"count"`
	Workspaces []WorkspaceAudit `json:"workspaces"`
}

// WorkspaceAudit is the secrets in one state.
type WorkspaceAudit struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Audited is false until an apply has succeeded, so that a count of 0 says nothing.
	Audited bool                    `json:"audited"`
	Count   int32                   `json:"count"`
	Secrets []v1alpha1.StoredSecret `json:"secrets"`
}

// NewAudit gives every secret a fix.
func NewAudit(workspaces []v1alpha1.Workspace) Audit {
	audit := Audit{Workspaces: []WorkspaceAudit{}}
	for _, ws := range workspaces {
		found := cmp.Or(ws.Status.Audit, &v1alpha1.Audit{})
		one := WorkspaceAudit{Namespace: ws.Namespace, Name: ws.Name, Audited: ws.Status.Audit != nil, Count: found.Count, Secrets: []v1alpha1.StoredSecret{}}
		for _, secret := range found.Secrets {
			secret.Fix = cmp.Or(secret.Fix, generalFixes[secret.Kind])
			one.Secrets = append(one.Secrets, secret)
		}
		audit.Count += found.Count
		audit.Workspaces = append(audit.Workspaces, one)
	}
	return audit
}

// Draw is a table with a row for each secret, and a total.
func (a Audit) Draw(style text.Style, namespaces bool) string {
	rows := [][]string{{"NAMESPACE", "WORKSPACE", "IN STATE", "FIX"}}
	audited := 0
	for _, ws := range a.Workspaces {
		row := func(address, fix string) {
			rows = append(rows, []string{cell(ws.Namespace), cell(ws.Name), address, fix})
		}
		for _, secret := range ws.Secrets {
			row(style.Warn(cell(secret.Address)), cell(secret.Fix))
		}
		if more := int(ws.Count) - len(ws.Secrets); more > 0 {
			row(style.Faint(fmt.Sprintf("and %d more", more)), "")
		}
		if ws.Audited {
			audited++
		} else {
			row(style.Faint("unknown until it has been applied"), "")
		}
	}
	total := fmt.Sprintf("%s in the state of %s.\n", plural(int(a.Count), "secret"), plural(audited, "audited Workspace"))
	if len(rows) == 1 {
		return total
	}
	return text.Table("", withNamespaces(namespaces, rows)) + "\n" + total
}
