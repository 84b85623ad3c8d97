apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata:
  annotations:
    silken.dev/requested-at: CVOVUNPQQRQBDII2WZZSDIFRP2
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
  - lastTransitionTime: '2026-12-29T04:26:22Z'
    message: 'Secret "db" cannot be given a new value: secrets "db" is forbidden: ValidatingAdmissionPolicy ''shop'' with binding ''shop'' denied request: refused by the test''s policy'
    observedGeneration: 1
    reason: PublishFailed
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-29T04:26:00Z'
    message: 'Secret "db" cannot be given a new value: secrets "db" is forbidden: ValidatingAdmissionPolicy ''shop'' with binding ''shop'' denied request: refused by the test''s policy'
    observedGeneration: 1
    reason: PublishFailed
    status: 'True'
    type: Reconciling
  fingerprint: 8d8aaecd7d47d3f375e8acfb46243320
  generating: true
  lastHandledRequest: CVOVUNPQQRQBDII2WZZSDIFRP2
  lastRotationTime: '2026-12-29T04:25:26Z'
  observedGeneration: 1
  pendingRequest: CVOVUNPQQRQBDII2WZZSDIFRP2
  pendingVersion: 2
  version: 1
  workspaces:
  - delivered: false
    name: store
---
apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  finalizers:
  - silken.dev/finalizer
  generation: 1
  name: store
  namespace: shop
  uid: 8a410cee-cb14-4e1f-a9ea-63932e804b0f
spec:
  approval: Auto
  deletionPolicy: Retain
  drift: Correct
  envFrom:
  - secretRef:
      name: aws
  ephemeralVars:
  - name: password
    secretKeyRef:
      key: password
      name: db
  interval: 1h
  runner:
    keepWarm: 0s
  source:
    configMapRef:
      name: store-module
    interval: 1m
  timeout: 1h
status:
  audit:
    count: 0
  conditions:
  - lastTransitionTime: '2026-12-29T04:26:28Z'
    message: applied the module with the current inputs
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T04:25:37Z'
    message: no sink is known that a new value could not reach
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Rotatable
  - lastTransitionTime: '2026-12-29T04:25:43Z'
    message: the resources were as the module has them after the last apply
    observedGeneration: 1
    reason: Succeeded
    status: 'False'
    type: Drifted
  delivered:
  - fingerprint: a3a5df11b55e42cd339d91d74c614579
    source: var.password
  lastAppliedBasis: 0dc195817ca906efc5af28e601d9331d
  lastAppliedRun: store-2
  lastApply:
    basis: 0dc195817ca906efc5af28e601d9331d
    digest: 1459f46cf36bf1eebf1dc2b00a236268
    finishedAt: '2026-12-29T04:26:28Z'
    message: the module is applied
    name: store-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lastRun:
    basis: 0dc195817ca906efc5af28e601d9331d
    digest: 1459f46cf36bf1eebf1dc2b00a236268
    finishedAt: '2026-12-29T04:26:28Z'
    message: the module is applied
    name: store-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lineage: 143d0d3e-114e-2f6e-a593-d7629255fcbc
  observedGeneration: 1
  outputsRun: store-2
  plan:
    add: 0
    addresses:
    - probe_secret.store
    change: 1
    destroy: 0
  recordStore:
    s3: {}
  rotations:
  - deliveredAt: '2026-12-29T04:26:21Z'
    sinkCount: 1
    sinks:
    - probe_secret.store
    source: var.password
    version: 2
  state:
    bucket: tofu-state
    key: shop/store.tfstate
---
apiVersion: v1
data:
  password: ZXhhbXBsZS1saXZlLXBhc3N3b3Jk
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  name: db
  namespace: shop
  uid: 21cee045-46a7-4065-8327-6f34d53ed095
type: Opaque
---
apiVersion: v1
data:
  key: VUFGNVYySkdLUEZYREpINEdWT1VINkRXQzVGSDZHRERPNjMzVUxTNEY3WjZDTVQ2R0Q2Qw==
immutable: true
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:27Z'
  labels:
    app.kubernetes.io/managed-by: silken
    silken.dev/workspace: store
  name: silken-fingerprint-store
  namespace: shop
  uid: a3257cef-1366-4dfa-a9d0-6886c8a12f11
type: Opaque
---
apiVersion: v1
data:
  key: SFBFNUIzVEVTWkdTNENWR0Q1S0NPN1BSSE00V0NCQkhFMkNCVExTN09QSUNSR0MyNEJYMw==
immutable: true
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  labels:
    app.kubernetes.io/managed-by: silken
    silken.dev/secret-rotation: db
  name: silken-rotation-db
  namespace: shop
  ownerReferences:
  - apiVersion: silken.dev/v1alpha1
    controller: true
    kind: SecretRotation
    name: db
    uid: 087df6aa-b12b-4f10-86b8-3a9185a6a19f
  uid: dd40df1f-379f-48e0-85ca-e1058532e263
type: Opaque
---
apiVersion: v1
data:
  password: bFhaR2I4VkpsdW1mRHh1RWlyaVJ6NTJjejZEendVSEY=
immutable: true
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:26:02Z'
  labels:
    app.kubernetes.io/managed-by: silken
    silken.dev/secret-rotation: db
  name: silken-staged-db
  namespace: shop
  ownerReferences:
  - apiVersion: silken.dev/v1alpha1
    controller: true
    kind: SecretRotation
    name: db
    uid: 087df6aa-b12b-4f10-86b8-3a9185a6a19f
  uid: 2846f565-acc4-4aaf-b9ab-aa81ecb05f3b
type: Opaque
