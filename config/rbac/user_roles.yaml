apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: silken-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [silken.dev], resources: [workspaces, runs, secretrotations, planpolicies, notifiers], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps, pods, pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: silken-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [silken.dev], resources: [workspaces, runs, secretrotations, planpolicies, notifiers], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps, pods, pods/log], verbs: [get]}
  - {apiGroups: [silken.dev], resources: [workspaces, secretrotations, notifiers], verbs: [create, update, patch, delete, deletecollection]}
  - {apiGroups: [silken.dev], resources: [runs], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: silken-approver
rules:
  - {apiGroups: [silken.dev], resources: [workspaces, runs, secretrotations, planpolicies, notifiers], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps, pods, pods/log], verbs: [get]}
  - {apiGroups: [silken.dev], resources: [workspaces], verbs: [approve, patch]}
