{{- /*
A policy's header and binding. Everything that the API server would default is written out, because these lists
are replaced whole, and a tool that compares them would see a difference for ever.
*/}}
{{- define "silken.policy" }}
{{- $name := printf "%s-%s" (include "silken.name" .root) .purpose }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "silken.labels" .root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "silken.labels" .root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    {{- /* Not the shard's selector, since whoever may edit an object may change its labels. */}}
    objectSelector: {}
    namespaceSelector:
      {{- with .root.Values.namespaces }}
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
      {{- else }} {}
      {{- end }}
    resourceRules:
      {{- range $operation, $resources := .match }}
      - apiGroups: [silken.dev]
        apiVersions: ["*"]
        operations: [{{ $operation }}]
        resources: {{ toJson $resources }}
        scope: Namespaced
      {{- end }}
{{- end }}
