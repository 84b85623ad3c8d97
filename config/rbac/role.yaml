---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: silken-manager
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - limitranges
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - podtemplates
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - statefulsets
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - argoproj.io
  resources:
  - rollouts
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - get
  - list
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - create
  - get
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - create
  - delete
  - get
  - list
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  verbs:
  - create
  - delete
  - get
  - list
  - patch
- apiGroups:
  - silken.dev
  resources:
  - clusterplanpolicies
  - notifiers
  - planpolicies
  - secretrotations
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - silken.dev
  resources:
  - clusterplanpolicies/status
  - notifiers/status
  - planpolicies/status
  - runs/status
  - workspaces/status
  verbs:
  - patch
- apiGroups:
  - silken.dev
  resources:
  - runs
  verbs:
  - approve
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - silken.dev
  resources:
  - secretrotations/status
  verbs:
  - update
- apiGroups:
  - silken.dev
  resources:
  - workspaces
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - source.toolkit.fluxcd.io
  resources:
  - buckets
  - gitrepositories
  - ocirepositories
  verbs:
  - get
