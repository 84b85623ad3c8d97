apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  finalizers:
  - silken.dev/finalizer
  generation: 1
  name: in-s3
  namespace: shop
  uid: a380f19f-4f43-4792-a23e-051b9e9e84df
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
      name: shared
  interval: 1h
  runner:
    keepWarm: 0s
  source:
    configMapRef:
      name: in-s3-module
    interval: 1m
  timeout: 1h
status:
  audit:
    count: 0
  conditions:
  - lastTransitionTime: '2026-12-29T04:26:26Z'
    message: applied the module with the current inputs
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T04:25:38Z'
    message: no sink is known that a new value could not reach
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Rotatable
  - lastTransitionTime: '2026-12-29T04:25:45Z'
    message: the resources were as the module has them after the last apply
    observedGeneration: 1
    reason: Succeeded
    status: 'False'
    type: Drifted
  delivered:
  - fingerprint: ed0f1a9ec99e5e27b801309bb730b115
    source: var.password
  lastAppliedBasis: e665c1fb33bd9199c9dc381d22cd2fb9
  lastAppliedRun: in-s3-2
  lastApply:
    basis: e665c1fb33bd9199c9dc381d22cd2fb9
    digest: 5ab3d3196c0658caa437bb91d5b7034b
    finishedAt: '2026-12-29T04:26:26Z'
    message: the module is applied
    name: in-s3-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lastRun:
    basis: e665c1fb33bd9199c9dc381d22cd2fb9
    digest: 5ab3d3196c0658caa437bb91d5b7034b
    finishedAt: '2026-12-29T04:26:26Z'
    message: the module is applied
    name: in-s3-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lineage: f393fdcd-66c7-7af7-8618-a8592a88c83e
  observedGeneration: 1
  outputsRun: in-s3-2
  plan:
    add: 0
    addresses:
    - probe_secret.s3
    change: 1
    destroy: 0
  recordStore:
    s3: {}
  rotations:
  - deliveredAt: '2026-12-29T04:26:20Z'
    sinkCount: 1
    sinks:
    - probe_secret.s3
    source: var.password
    version: 2
  state:
    bucket: tofu-state
    key: shop/in-s3.tfstate
---
apiVersion: v1
data:
  key: M1dOVDdHQkdSWUVMMkZEWlpGVUlWTllRVE1VU0lMRjZXREZCWDVGTDVIVTI1T1RQR0FNUA==
immutable: true
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:27Z'
  labels:
    app.kubernetes.io/managed-by: silken
    silken.dev/workspace: in-s3
  name: silken-fingerprint-in-s3
  namespace: shop
  uid: 9be3c022-b5a6-4c2b-8201-f3d48004c93a
type: Opaque
---
apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata:
  creationTimestamp: '2026-12-29T04:31:48Z'
  finalizers:
  - silken.dev/finalizer
  generation: 1
  name: in-ssm
  namespace: shop
  uid: af5b2fb5-1a77-4312-85c4-07c97c73678a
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
      name: shared
  interval: 1h
  recordStore:
    ssm: {}
  source:
    configMapRef:
      name: in-ssm-module
    interval: 1m
  timeout: 1h
status:
  audit:
    count: 0
  conditions:
  - lastTransitionTime: '2026-12-29T04:32:23Z'
    message: applied the module with the current inputs
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T04:31:52Z'
    message: no sink is known that a new value could not reach
    observedGeneration: 1
    reason: Succeeded
    status: 'True'
    type: Rotatable
  - lastTransitionTime: '2026-12-29T04:32:01Z'
    message: the resources were as the module has them after the last apply
    observedGeneration: 1
    reason: Succeeded
    status: 'False'
    type: Drifted
  delivered:
  - fingerprint: d0512c6483557ce468d57b3ae72438bf
    source: var.password
  lastAppliedBasis: 53bf87c5f6773c63e2931990a324855f
  lastAppliedRun: in-ssm-2
  lastApply:
    basis: 53bf87c5f6773c63e2931990a324855f
    digest: c7a6881ca9826e8b087b73d9bf03f19f
    finishedAt: '2026-12-29T04:32:22Z'
    message: the module is applied
    name: in-ssm-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lastRun:
    basis: 53bf87c5f6773c63e2931990a324855f
    digest: c7a6881ca9826e8b087b73d9bf03f19f
    finishedAt: '2026-12-29T04:32:22Z'
    message: the module is applied
    name: in-ssm-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lineage: 72ee30f9-07d0-aa41-b7f9-1a08a9c91ec4
  observedGeneration: 1
  outputsRun: in-ssm-2
  plan:
    add: 0
    addresses:
    - probe_secret.copy_01ba4719c80b6fe911b091a7c05124b64eeece964e09c058ef8f9805daca546b
    - probe_secret.copy_084fed08b978af4d7d196a7446a86b58009e636b611db16211b65a9aadff29c5
    - probe_secret.copy_08f271887ce94707da822d5263bae19d5519cb3614e0daedc4c7ce5dab7473f1
    - probe_secret.copy_09fc96082d34c2dfc1295d92073b5ea1dc8ef8da95f14dfded011ffb96d3e54b
    - probe_secret.copy_18f5384d58bcb1bba0bcd9e6a6781d1a6ac2cc280c330ecbab6cb7931b721552
    - probe_secret.copy_19581e27de7ced00ff1ce50b2047e7a567c76b1cbaebabe5ef03f7c3017bb5b7
    - probe_secret.copy_1f18d650d205d71d934c3646ff5fac1c096ba52eba4cf758b865364f4167d3cd
    - probe_secret.copy_245843abef9e72e7efac30138a994bf6301e7e1d7d7042a33d42e863d2638811
    - probe_secret.copy_265fda17a34611b1533d8a281ff680dc5791b0ce0a11c25b35e11c8e75685509
    - probe_secret.copy_2b4c342f5433ebe591a1da77e013d1b72475562d48578dca8b84bac6651c3cb9
    - probe_secret.copy_2c624232cdd221771294dfbb310aca000a0df6ac8b66b696d90ef06fdefb64a3
    - probe_secret.copy_2f0fd1e89b8de1d57292742ec380ea47066e307ad645f5bc3adad8a06ff58608
    - probe_secret.copy_32ebb1abcc1c601ceb9c4e3c4faba0caa5b85bb98c4f1e6612c40faa528a91c9
    - probe_secret.copy_333e0a1e27815d0ceee55c473fe3dc93d56c63e3bee2b3b4aee8eed6d70191a3
    - probe_secret.copy_334359b90efed75da5f0ada1d5e6b256f4a6bd0aee7eb39c0f90182a021ffc8b
    - probe_secret.copy_36a9e7f1c95b82ffb99743e0c5c4ce95d83c9a430aac59f84ef3cbfab6145068
    - probe_secret.copy_380918b946a526640a40df5dced6516794f3d97bbd9e6bb553d037c4439f31c3
    - probe_secret.copy_3973e022e93220f9212c18d0d0c543ae7c309e46640da93a4a0314de999f5112
    - probe_secret.copy_3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d
    - probe_secret.copy_3f39d5c348e5b79d06e842c114e6cc571583bbf44e4b0ebfda1a01ec05745d43
    - probe_secret.copy_41b805ea7ac014e23556e98bb374702a08344268f92489a02f0880849394a1e4
    - probe_secret.copy_44bd7ae60f478fae1061e11a7739f4b94d1daf917982d33b6fc8a01a63f89c21
    - probe_secret.copy_452ba1ddef80246c48be7690193c76c1d61185906be9401014fe14f1be64b74f
    - probe_secret.copy_4a64a107f0cb32536e5bce6c98c393db21cca7f4ea187ba8c4dca8b51d4ea80a
    - probe_secret.copy_4ae81572f06e1b88fd5ced7a1a000945432e83e1551e6f721ee9c00b8cc33260
    - probe_secret.copy_4b227777d4dd1fc61c6f884f48641d02b4d121d3fd328cb08b5531fcacdabf8a
    - probe_secret.copy_4b68ab3847feda7d6c62c1fbcbeebfa35eab7351ed5e78f4ddadea5df64b8015
    - probe_secret.copy_4bf5122f344554c53bde2ebb8cd2b7e3d1600ad631c385a5d7cce23c7785459a
    - probe_secret.copy_4d7b3ef7300acf70c892d8327db8272f54434adbc61a4e130a563cb59a0d0f47
    - probe_secret.copy_4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce
    - probe_secret.copy_559aead08264d5795d3909718cdd05abd49572e84fe55590eef31a88a08fdffd
    - probe_secret.copy_58f7b0780592032e4d8602a3e8690fb2c701b2e1dd546e703445aabd6469734d
    - probe_secret.copy_5c62e091b8c0565f1bafad0dad5934276143ae2ccef7a5381e8ada5b1a8d26d2
    - probe_secret.copy_5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9
    - probe_secret.copy_62b67e1f685b7fef51102005dddd27774be3fee38c42965c53aab035d0b6b221
    - probe_secret.copy_67586e98fad27da0b9968bc039a1ef34c939b9b8e523a8bef89d478608c5ecf6
    - probe_secret.copy_684888c0ebb17f374298b65ee2807526c066094c701bcc7ebbe1c1095f494fc1
    - probe_secret.copy_68aa2e2ee5dff96e3355e6c7ee373e3d6a4e17f75f9518d843709c0c9bc3e3d4
    - probe_secret.copy_6b23c0d5f35d1b11f9b683f0b0a617355deb11277d91ae091d399c655b87940d
    - probe_secret.copy_6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b
    - probe_secret.copy_6da43b944e494e885e69af021f93c6d9331c78aa228084711429160a5bbd15b5
    - probe_secret.copy_6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d
    - probe_secret.copy_72dfcfb0c470ac255cde83fb8fe38de8a128188e03ea5ba5b2a93adbea1062fa
    - probe_secret.copy_74cd9ef9c7e15f57bdad73c511462ca65cb674c46c49639c60f1b44650fa1dcb
    - probe_secret.copy_77adfc95029e73b173f60e556f915b0cd8850848111358b1c370fb7c154e61fd
    - probe_secret.copy_7902699be42c8a8e46fbbb4501726517e86b22c56a189f7625a6da49081b2451
    - probe_secret.copy_7cb7c4547cf2653590d7a9ace60cc623d25148adfbc88a89aeb0ef88da7839ba
    - probe_secret.copy_83891d7fe85c33e52c8b4e5814c92fb6a3b9467299200538a6babaa8b452d879
    - probe_secret.copy_86be9a55762d316a3026c2836d044f5fc76e34da10e1b45feee5f18be7edb177
    - probe_secret.copy_8a331fdde7032f33a71e1b2e257d80166e348e00fcb17914f48bdb57a1c63007
    change: 100
    destroy: 0
  recordStore:
    ssm: {}
  rotations:
  - deliveredAt: '2026-12-29T04:32:16Z'
    sinkCount: 100
    sinks:
    - probe_secret.copy_01ba4719c80b6fe911b091a7c05124b64eeece964e09c058ef8f9805daca546b
    - probe_secret.copy_084fed08b978af4d7d196a7446a86b58009e636b611db16211b65a9aadff29c5
    - probe_secret.copy_08f271887ce94707da822d5263bae19d5519cb3614e0daedc4c7ce5dab7473f1
    - probe_secret.copy_09fc96082d34c2dfc1295d92073b5ea1dc8ef8da95f14dfded011ffb96d3e54b
    - probe_secret.copy_18f5384d58bcb1bba0bcd9e6a6781d1a6ac2cc280c330ecbab6cb7931b721552
    - probe_secret.copy_19581e27de7ced00ff1ce50b2047e7a567c76b1cbaebabe5ef03f7c3017bb5b7
    - probe_secret.copy_1f18d650d205d71d934c3646ff5fac1c096ba52eba4cf758b865364f4167d3cd
    - probe_secret.copy_245843abef9e72e7efac30138a994bf6301e7e1d7d7042a33d42e863d2638811
    - probe_secret.copy_265fda17a34611b1533d8a281ff680dc5791b0ce0a11c25b35e11c8e75685509
    - probe_secret.copy_2b4c342f5433ebe591a1da77e013d1b72475562d48578dca8b84bac6651c3cb9
    - probe_secret.copy_2c624232cdd221771294dfbb310aca000a0df6ac8b66b696d90ef06fdefb64a3
    - probe_secret.copy_2f0fd1e89b8de1d57292742ec380ea47066e307ad645f5bc3adad8a06ff58608
    - probe_secret.copy_32ebb1abcc1c601ceb9c4e3c4faba0caa5b85bb98c4f1e6612c40faa528a91c9
    - probe_secret.copy_333e0a1e27815d0ceee55c473fe3dc93d56c63e3bee2b3b4aee8eed6d70191a3
    - probe_secret.copy_334359b90efed75da5f0ada1d5e6b256f4a6bd0aee7eb39c0f90182a021ffc8b
    - probe_secret.copy_36a9e7f1c95b82ffb99743e0c5c4ce95d83c9a430aac59f84ef3cbfab6145068
    - probe_secret.copy_380918b946a526640a40df5dced6516794f3d97bbd9e6bb553d037c4439f31c3
    - probe_secret.copy_3973e022e93220f9212c18d0d0c543ae7c309e46640da93a4a0314de999f5112
    - probe_secret.copy_3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d
    - probe_secret.copy_3f39d5c348e5b79d06e842c114e6cc571583bbf44e4b0ebfda1a01ec05745d43
    - probe_secret.copy_41b805ea7ac014e23556e98bb374702a08344268f92489a02f0880849394a1e4
    - probe_secret.copy_44bd7ae60f478fae1061e11a7739f4b94d1daf917982d33b6fc8a01a63f89c21
    - probe_secret.copy_452ba1ddef80246c48be7690193c76c1d61185906be9401014fe14f1be64b74f
    - probe_secret.copy_4a64a107f0cb32536e5bce6c98c393db21cca7f4ea187ba8c4dca8b51d4ea80a
    - probe_secret.copy_4ae81572f06e1b88fd5ced7a1a000945432e83e1551e6f721ee9c00b8cc33260
    - probe_secret.copy_4b227777d4dd1fc61c6f884f48641d02b4d121d3fd328cb08b5531fcacdabf8a
    - probe_secret.copy_4b68ab3847feda7d6c62c1fbcbeebfa35eab7351ed5e78f4ddadea5df64b8015
    - probe_secret.copy_4bf5122f344554c53bde2ebb8cd2b7e3d1600ad631c385a5d7cce23c7785459a
    - probe_secret.copy_4d7b3ef7300acf70c892d8327db8272f54434adbc61a4e130a563cb59a0d0f47
    - probe_secret.copy_4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce
    - probe_secret.copy_559aead08264d5795d3909718cdd05abd49572e84fe55590eef31a88a08fdffd
    - probe_secret.copy_58f7b0780592032e4d8602a3e8690fb2c701b2e1dd546e703445aabd6469734d
    - probe_secret.copy_5c62e091b8c0565f1bafad0dad5934276143ae2ccef7a5381e8ada5b1a8d26d2
    - probe_secret.copy_5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9
    - probe_secret.copy_62b67e1f685b7fef51102005dddd27774be3fee38c42965c53aab035d0b6b221
    - probe_secret.copy_67586e98fad27da0b9968bc039a1ef34c939b9b8e523a8bef89d478608c5ecf6
    - probe_secret.copy_684888c0ebb17f374298b65ee2807526c066094c701bcc7ebbe1c1095f494fc1
    - probe_secret.copy_68aa2e2ee5dff96e3355e6c7ee373e3d6a4e17f75f9518d843709c0c9bc3e3d4
    - probe_secret.copy_6b23c0d5f35d1b11f9b683f0b0a617355deb11277d91ae091d399c655b87940d
    - probe_secret.copy_6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b
    - probe_secret.copy_6da43b944e494e885e69af021f93c6d9331c78aa228084711429160a5bbd15b5
    - probe_secret.copy_6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d
    - probe_secret.copy_72dfcfb0c470ac255cde83fb8fe38de8a128188e03ea5ba5b2a93adbea1062fa
    - probe_secret.copy_74cd9ef9c7e15f57bdad73c511462ca65cb674c46c49639c60f1b44650fa1dcb
    - probe_secret.copy_77adfc95029e73b173f60e556f915b0cd8850848111358b1c370fb7c154e61fd
    - probe_secret.copy_7902699be42c8a8e46fbbb4501726517e86b22c56a189f7625a6da49081b2451
    - probe_secret.copy_7cb7c4547cf2653590d7a9ace60cc623d25148adfbc88a89aeb0ef88da7839ba
    - probe_secret.copy_83891d7fe85c33e52c8b4e5814c92fb6a3b9467299200538a6babaa8b452d879
    - probe_secret.copy_86be9a55762d316a3026c2836d044f5fc76e34da10e1b45feee5f18be7edb177
    - probe_secret.copy_8a331fdde7032f33a71e1b2e257d80166e348e00fcb17914f48bdb57a1c63007
    source: var.password
    version: 2
  state:
    bucket: tofu-state
    key: shop/in-ssm.tfstate
---
apiVersion: v1
data:
  key: MjVXWTZZT1FINFRIREw1Q0dBV0Y2M09ETklFQU1SU0s0M1dWNFhVTVVRUFdIWUtQU1hRWA==
immutable: true
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:31:48Z'
  labels:
    app.kubernetes.io/managed-by: silken
    silken.dev/workspace: in-ssm
  name: silken-fingerprint-in-ssm
  namespace: shop
  uid: 5cb03d5e-66c1-4589-903e-c91ad2594033
type: Opaque
---
apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  finalizers:
  - silken.dev/finalizer
  generation: 1
  name: in-configmap
  namespace: shop
  uid: 7a982766-bbac-4617-8d66-66539c9dc378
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
      name: shared
  interval: 1h
  recordStore:
    kubernetes: {}
  runner:
    keepWarm: 0s
  source:
    configMapRef:
      name: in-configmap-module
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
  - lastTransitionTime: '2026-12-29T04:25:36Z'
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
  - fingerprint: db92b2286f4a7eaa55a80e20814958f7
    source: var.password
  lastAppliedBasis: 01cbe145a4bef777eec3e4454c505593
  lastAppliedRun: in-configmap-2
  lastApply:
    basis: 01cbe145a4bef777eec3e4454c505593
    digest: 95a335d9a45303fe4ca8869bf484bd45
    finishedAt: '2026-12-29T04:26:27Z'
    message: the module is applied
    name: in-configmap-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lastRun:
    basis: 01cbe145a4bef777eec3e4454c505593
    digest: 95a335d9a45303fe4ca8869bf484bd45
    finishedAt: '2026-12-29T04:26:27Z'
    message: the module is applied
    name: in-configmap-2
    number: 2
    phase: Succeeded
    reason: Succeeded
    type: Apply
  lineage: 830d5564-7229-1824-529f-fe8e68b56bcf
  observedGeneration: 1
  outputsRun: in-configmap-2
  plan:
    add: 0
    addresses:
    - probe_secret.configmap
    change: 1
    destroy: 0
  recordStore:
    kubernetes: {}
  rotations:
  - deliveredAt: '2026-12-29T04:26:21Z'
    sinkCount: 1
    sinks:
    - probe_secret.configmap
    source: var.password
    version: 2
  state:
    bucket: tofu-state
    key: shop/in-configmap.tfstate
---
apiVersion: v1
data:
  key: WEI0UzdGNzVQWTJMUVo0MjM1VEw2UFJVUEMzUU1UWUpYSENLNkVBVzZQNUNETVU0VVdOSQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:27Z'
  labels:
    app.kubernetes.io/managed-by: silken
    silken.dev/workspace: in-configmap
  name: silken-fingerprint-in-configmap
  namespace: shop
  uid: c892cf59-753b-403f-aed9-0f5aa5f07d1c
type: Opaque
---
apiVersion: v1
data:
  password: ZXhhbXBsZS1zZWNvbmQtcGFzc3dvcmQ=
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:25:26Z'
  name: shared
  namespace: shop
  uid: 4cb7a08e-6d1c-4dac-9184-42b5e4455f70
type: Opaque
---
apiVersion: v1
data:
  record.json: |-
    {
      "format": 1,
      "owner": {
        "namespace": "shop",
        "name": "in-configmap"
      },
      "cluster": "ed4aa090cc80",
      "keyID": "1231f5b8f43f5e2d",
      "lineage": "830d5564-7229-1824-529f-fe8e68b56bcf",
      "serial": 3,
      "sources": {
        "var.password": {
          "count": 1,
          "fingerprint": "db92b2286f4a7eaa55a80e20814958f7",
          "holders": [
            "probe_secret.configmap value_wo"
          ],
          "routes": {
            "probe_secret.configmap value_wo": "f46180a4865e9bd93c1b8fa3918ebc57"
          },
          "delivered": 2,
          "deliveredAt": "2026-12-29T04:26:21Z"
        }
      }
    }
kind: ConfigMap
metadata:
  annotations:
    silken.dev/write: R7C6AK4KQNB5X2CS32P6GZUP67
  creationTimestamp: '2026-12-29T04:25:27Z'
  labels:
    app.kubernetes.io/managed-by: silken
  name: silken-record-4b46a8623afa56b125d6
  namespace: shop
  uid: 1018579a-d0eb-4630-bfec-a8004ec2bb28
