{{/* What each role for people allows. The others also get the rules of view. None writes a status or a policy, or creates a Run. */}}
{{- define "silken.userRules" }}
view:
  - apiGroups: [silken.dev]
    resources: [workspaces, runs, secretrotations, planpolicies, notifiers]
    verbs: [get, list, watch]
  # Plans and logs. RBAC cannot limit this to Silken's own ConfigMaps and pods.
  - apiGroups: [""]
    resources: [configmaps, pods, pods/log]
    verbs: [get]
edit:
  - apiGroups: [silken.dev]
    resources: [workspaces, secretrotations, notifiers]
    verbs: [create, update, patch, delete, deletecollection]
  # For silken.dev/cancel. A Run's spec is immutable.
  - apiGroups: [silken.dev]
    resources: [runs]
    verbs: [patch]
approver:
  - apiGroups: [silken.dev]
    resources: [workspaces]
    verbs: [approve, patch]
{{- end }}
