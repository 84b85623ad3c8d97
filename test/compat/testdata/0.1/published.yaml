apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata:
  annotations:
    silken.dev/requested-at: CVOVUNPQQRQBDII2WZZSDIFRP2
    woken: '1'
  creationTimestamp: '2026-12-29T04:25:26Z'
  generation: 1
  name: db
  namespace: shop
  uid: 087df6aa-b12b-4f10-86b8-3a9185a6a19f
spec:
  generate:
    length: 32
  previousKey: previous
  secretKeyRef:
    key: password
    name: db
status:
  conditions:
  - lastTransitionTime: '2026-12-29T04:27:01Z'
    message: Version 2 is in effect
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Ready
  fingerprint: cdd0106488e94e12439976f68908bd4a
  lastHandledRequest: CVOVUNPQQRQBDII2WZZSDIFRP2
  lastRotationTime: '2026-12-29T04:27:00Z'
  observedGeneration: 1
  version: 2
  workspaces:
  - delivered: true
    name: store
---
apiVersion: v1
data:
  password: bFhaR2I4VkpsdW1mRHh1RWlyaVJ6NTJjejZEendVSEY=
  previous: ZXhhbXBsZS1saXZlLXBhc3N3b3Jk
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  name: db
  namespace: shop
  uid: 21cee045-46a7-4065-8327-6f34d53ed095
type: Opaque
