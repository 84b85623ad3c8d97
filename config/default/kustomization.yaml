# No image is published. Build one with `make image`, push it, and name it in an overlay:
#
#   images:
#     - {name: silken, newName: registry.example.com/silken, newTag: dev}
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: silken-system
labels:
  - pairs:
      app.kubernetes.io/name: silken
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
transformers:
  # Kustomize does not know that these kinds are cluster-wide.
  - |
    apiVersion: builtin
    kind: PatchTransformer
    metadata: {name: cluster-wide}
    target: {group: admissionregistration.k8s.io}
    patch: '[{"op": "remove", "path": "/metadata/namespace"}]'
