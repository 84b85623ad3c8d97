apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/silken.dev_clusterplanpolicies.yaml
  - bases/silken.dev_notifiers.yaml
  - bases/silken.dev_planpolicies.yaml
  - bases/silken.dev_runs.yaml
  - bases/silken.dev_secretrotations.yaml
  - bases/silken.dev_workspaces.yaml
