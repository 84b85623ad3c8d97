apiVersion: v2
name: silken
description: A Kubernetes operator for OpenTofu that delivers changed Secrets without storing them.
type: application
version: 0.1.0
appVersion: 0.1.0
# The admission policies need 1.30. The suffix admits the versions of EKS and GKE.
kubeVersion: ">=1.30.0-0"
keywords: [opentofu, operator, secrets, rotation]
annotations:
  artifacthub.io/license: Apache-2.0
