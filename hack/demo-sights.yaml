# More for the web view to show beside the demo: a plan to approve, a failure, and a credential that is overdue.
apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata: {name: network}
spec:
  envFrom: [{secretRef: {name: aws}}]
  approval: Manual
  source:
    inline:
      main.tf: |
        resource "terraform_data" "subnet" {
          for_each = { a = "10.0.1.0/24", b = "10.0.2.0/24", c = "10.0.3.0/24" }
          input    = { zone = each.key, cidr = each.value }
        }
---
apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata: {name: reports}
spec:
  envFrom: [{secretRef: {name: aws}}]
  dependsOn: [{name: db}]
  source:
    inline:
      main.tf: |
        variable "api_token" { ephemeral = true }
---
apiVersion: v1
kind: Secret
metadata: {name: payments}
stringData: {token: only-an-example}
---
apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata: {name: payments}
spec:
  secretKeyRef: {name: payments, key: token}
  maxAge: 10s
