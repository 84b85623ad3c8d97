apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata: {name: keys, namespace: shop}
spec:
  source: {git: {url: "https://git.example.com/acme/keys.git", recurseSubmodules: true, lfs: true}, interval: 1m0s}
  state: {s3: {bucket: acme, encrypt: true, skipObjectTags: true, skipS3Checksum: true}}
  writeOutputsToSecret: {name: keys, labels: {team: shop}, annotations: {reloader.stakater.com/match: "true"}}
  companions:
    - {resourceType: acme_login, attribute: password_wo, companion: revision, needsCompanion: true, mustIncrease: true, sentTogether: true, requires: now, readBy: acme_secret}
    - {resourceType: acme_token, attribute: value_wo, detectsChanges: true}
  runner: {fastStart: false, runAsUser: 10001}
  approval: Auto
  drift: Correct
  timeout: 1h0m0s
  interval: 1h0m0s
  deletionPolicy: Retain
  trail: true
  pullRequests: {forge: GitLab, secretRef: {name: forge}, apiURL: "https://git.example.com/api/v4", envFrom: [{secretRef: {name: read-only}}], serviceAccountName: plans, forks: Labelled}
status:
  observedGeneration: 1
  module: {paths: [.], logins: [admin]}
  policies: [PlanPolicy/limits]
  trail: {lastRun: 2, rotations: [20261115T031600Z-SecretRotation-db-5a1c90e2.json], problem: the bucket is gone, failures: 1, retryAt: "2026-12-01T03:00:02Z"}
  pullRequests:
    problem: the forge cannot be reached
    items:
      - {number: 7, commit: 9f17c58b3e0d7a426a2e9c710d844b355d1f0c1e, awaitingLabel: true, earlierLabel: 31, run: keys-pr7-4be07a9f, retries: 1, comment: 40, told: 8c1d4be07a9f42c6, mergeCommit: 4b355d1f0c1e9f17c58b3e0d7a426a2e9c710d84, mergedAt: "2026-12-01T03:00:00Z"}
  outputsPending: true
  sinksUnknown: true
  rehearsed: [{source: var.password, fingerprint: 8c1d4be07a9f42c6b3e5d2a17f60c984}]
  minted: [{rotation: key, slot: a, token: 6a2e9c71/412, digest: 4be07a9f42c6, problem: the output a_secret is missing}]
  renewals:
    - {rotation: key, uid: 6a2e9c71-0d84-4b35-9f17-c58b3e0d7a42, slot: b, token: 6a2e9c71/530, renewed: true, lastRun: {name: keys-3, number: 3, type: Renew, phase: Succeeded, reason: Succeeded, digest: 6d94a0e3b7c2418f9e5a1d08c3b7f265, finishedAt: "2026-12-01T03:00:00Z"}}
  rotations: [{source: var.password, version: 2, sinks: [acme_login.a], sinkCount: 2, passedOver: [acme_login.b], unwatched: [data.acme_host.db], doubt: a reader may have the value}]
---
apiVersion: silken.dev/v1alpha1
kind: Run
metadata: {name: keys-3, namespace: shop}
spec:
  workspace: {name: keys, uid: 0d84c58b-6a2e-4b35-9f17-3e0d7a429c71, generation: 1}
  number: 3
  type: Renew
  cause: Rotation
  digest: 6d94a0e3b7c2418f9e5a1d08c3b7f265
  targetDigest: b1f07c35e9a84d26a3c8f5e01d7b9462
  configuration:
    source: {inline: {main.tf: ""}, interval: 1m0s}
    runner: {fastStart: false}
    approval: Auto
    drift: Correct
    timeout: 1h0m0s
  namespaceUID: 5d1f0c1e-7a42-4b35-9f17-6a2e9c710d84
  rehearsal: true
  renewal: {rotation: key, uid: 6a2e9c71-0d84-4b35-9f17-c58b3e0d7a42, slot: b, token: 6a2e9c71/530, address: aws_iam_access_key.b, inUse: aws_iam_access_key.a, apart: true}
  mintedOutputs: [a_secret, b_secret]
  actors: [{act: Unlock, subject: 0d84c58b, name: kubectl-annotate, verified: false}]
  policies: [{name: PlanPolicy/limits, rules: [{name: any, expression: "true", action: Warn}]}]
  pullRequest: {number: 7, forgeSecret: {name: forge}, ownCredentials: true, logins: [admin]}
  trail: {entry.json: "{}"}
status:
  phase: Succeeded
  renewed: true
  otherPlans: [{add: 0, change: 1, destroy: 0}]
  approvers: [{act: Approve, subject: 6d94a0e3b7c2, name: jo@example.com, verified: true}]
  plan:
    addresses: [aws_iam_access_key.b]
    actions: [replace]
    add: 1
    change: 0
    destroy: 1
    policy: [{policy: PlanPolicy/limits, rule: any, action: Warn, message: Look twice.}]
    destroys: [aws_iam_access_key.b]
    writes: [{source: var.password, sink: acme_login.a.password_wo}]
    stores: [aws_iam_access_key.b.secret]
---
apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata: {name: db, namespace: shop}
spec:
  secretKeyRef: {name: db, key: password}
  slots:
    - {name: a, secretKeyRef: {name: db-slots, key: a}, data: {username: app_a}}
    - {name: b, secretKeyRef: {name: db-slots, key: b}, data: {username: app_b}}
  generate: {length: 32, require: [Digit, Symbol]}
  templates: {DATABASE_URL: "postgres://{{ .username }}:{{ .password | urlEscape }}@db/app"}
  workspaces: [db]
  verify: {podTemplateRef: {name: db-login}, timeout: 2m0s, interval: 1h0m0s}
  restart: [{kind: Rollout, name: api}, {kind: CronJob, name: report}, {kind: Job, name: migrate}]
  restartSelector: {matchLabels: {uses: db}}
  refreshMounts: true
  copyTo: [{namespace: billing, name: db, restart: [{kind: Deployment, name: api}]}]
  retireAfter: 10m0s
  rollbackAfter: 15m0s
status:
  observedGeneration: 1
  version: 4
  step: RollingBack
  stepStartedAt: "2026-12-01T03:15:09Z"
  activeSlot: b
  unswitched: true
  replaced: {slot: a, since: "2026-11-01T03:00:04Z"}
  switchedAt: "2026-12-01T03:00:08Z"
  rollback: {requested: true, message: Asked for by kubectl-annotate, time: "2026-12-01T03:15:09Z"}
  verification:
    fingerprint: d2a17f60c9848c1d4be07a9f42c0b7e5
    request: "1796094000"
    startedAt: "2026-12-01T03:00:02Z"
    pod: silken-verify-db-4be07a9f42
    finishedAt: "2026-12-01T03:00:07Z"
    passed: true
    problem: ended with exit status 1
  pendingCopies: [billing/db]
  lastHandledRollback: "1796094900"
  lastHandledVerify: "1796094000"
  lastHandledRewrite: "1796090000"
  workspaces: [{name: db, delivered: true, wrote: unknown, gone: true, rehearsal: Passed}]
  history:
    - version: 3
      cause: Request
      actors: [{act: Rotate, name: jo@example.com, verified: true}]
      slot: b
      steps: [{step: Delivering, startedAt: "2026-11-15T03:00:00Z"}]
      startedAt: "2026-11-15T03:00:00Z"
      publishedAt: "2026-11-15T03:00:08Z"
      verified: true
      finishedAt: "2026-11-15T03:16:00Z"
      outcome: RolledBack
      message: Version 3 did not roll out
---
apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata: {name: key, namespace: shop}
spec:
  secretKeyRef: {name: aws, key: secret}
  slots:
    - {name: a, resource: {workspace: keys, address: aws_iam_access_key.a}, outputs: {secret: a_secret}}
    - {name: b, resource: {workspace: keys, address: aws_iam_access_key.b}, outputs: {secret: b_secret}}
status:
  observedGeneration: 1
  renewal: {slot: b, replaces: 6f60c9848c1d4be07a9f42c0b7e5d2a1, token: 6a2e9c71/530}
---
apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata: {name: signing, namespace: shop}
spec:
  secretKeyRef: {name: signing, key: key}
  generate: {type: RSA, length: 32, bits: 4096}
  workspaces: []
status: {observedGeneration: 1, triggered: 2, sourceVersion: 3}
---
apiVersion: silken.dev/v1alpha1
kind: PlanPolicy
metadata: {name: limits, namespace: shop}
spec:
  workspaceSelector: {matchLabels: {tier: none}}
  rules: [{name: any, expression: "true", action: Warn, message: Look twice.}]
status:
  observedGeneration: 1
  conditions: [{type: Ready, status: "True", reason: Succeeded, message: every rule compiles, lastTransitionTime: "2026-12-01T03:00:00Z"}]
---
apiVersion: silken.dev/v1alpha1
kind: ClusterPlanPolicy
metadata: {name: limits}
spec:
  namespaceSelector: {matchLabels: {tier: none}}
  rules: [{name: any, expression: "true", action: Deny}]
status: {observedGeneration: 1}
---
apiVersion: silken.dev/v1alpha1
kind: Notifier
metadata: {name: chat, namespace: shop}
spec: {type: Slack, secretRef: {name: chat}, events: [Failed], selector: {matchLabels: {team: shop}}}
status:
  observedGeneration: 1
  conditions: [{type: Ready, status: "False", reason: NotificationFailed, message: not taken, lastTransitionTime: "2026-12-01T03:00:00Z"}]
  lastSentAt: "2026-12-01T02:00:00Z"
  told: [Workspace/keys/Failed/ApplyFailed]
  failures: 1
  retryAt: "2026-12-01T03:00:02Z"
