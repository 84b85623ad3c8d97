rule_files: [../../../charts/silken/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a shard with no leader is down, and a standby or a handover is not
    interval: 1m
    input_series:
      - {series: 'silken_leader{job="a", pod="1"}', values: '1 0 0x10'}
      - {series: 'silken_leader{job="a", pod="2"}', values: '0 0 1x10'}
      - {series: 'silken_leader{job="b", pod="3"}', values: '0x12'}
    alert_rule_test:
      - {alertname: SilkenDown, eval_time: 4m, exp_alerts: []}
      - alertname: SilkenDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: b}
            exp_annotations:
              summary: No Silken operator is leading, so nothing is applied or rotated.
              description: Check the operator's pods and log, and that Prometheus can scrape them.

  - name: an operator that cannot be scraped is down
    interval: 1m
    input_series:
      - {series: 'up', values: '0x10'}
    alert_rule_test:
      - {alertname: SilkenDown, eval_time: 4m, exp_alerts: []}
      - alertname: SilkenDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Silken operator is leading, so nothing is applied or rotated.
              description: Check the operator's pods and log, and that Prometheus can scrape them.

  - name: a rotation stays undelivered across a change of leader
    interval: 1m
    input_series:
      - {series: 'silken_workspace_rotation_undelivered{namespace="shop", workspace="db", pod="1"}', values: '1x9 stale'}
      - {series: 'silken_workspace_rotation_undelivered{namespace="shop", workspace="db", pod="2"}', values: '_x10 1x10'}
      - {series: 'silken_workspace_rotation_undelivered{namespace="shop", workspace="quick"}', values: '1 0x20'}
    alert_rule_test:
      - {alertname: SilkenRotationUndelivered, eval_time: 14m, exp_alerts: []}
      - alertname: SilkenRotationUndelivered
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, workspace: db}
            exp_annotations:
              summary: A new secret value has not reached all of its sinks.
              description: "See: kubectl silken status --namespace shop db"

  - name: a Workspace fails for changing reasons, and one that waits for approval does not
    interval: 1m
    input_series:
      - {series: 'silken_workspace_state{namespace="shop", workspace="db", state="Retrying", reason="InitFailed"}', values: '1x9 stale'}
      - {series: 'silken_workspace_state{namespace="shop", workspace="db", state="Retrying", reason="ApplyFailed"}', values: '_x10 1x25'}
      - {series: 'silken_workspace_state{namespace="shop", workspace="gated", state="Waiting", reason="AwaitingApproval"}', values: '1x35'}
    alert_rule_test:
      - {alertname: SilkenWorkspaceFailing, eval_time: 29m, exp_alerts: []}
      - alertname: SilkenWorkspaceFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workspace: db}
            exp_annotations:
              summary: A Workspace keeps failing, and is being retried.
              description: "See: kubectl silken status --namespace shop db"
      - {alertname: SilkenWorkspaceStalled, eval_time: 30m, exp_alerts: []}

  - name: a Workspace stalls
    interval: 1m
    input_series:
      - {series: 'silken_workspace_state{namespace="shop", workspace="db", state="Stalled", reason="StateLost"}', values: '1x10'}
    alert_rule_test:
      - {alertname: SilkenWorkspaceStalled, eval_time: 4m, exp_alerts: []}
      - alertname: SilkenWorkspaceStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workspace: db}
            exp_annotations:
              summary: A Workspace has failed in a way that only a person can mend.
              description: "See: kubectl silken status --namespace shop db"

  - name: a SecretRotation fails, and stays due
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_state{namespace="shop", secretrotation="db", state="Retrying", reason="DeliveryFailed"}', values: '1x70'}
      - {series: 'silken_secretrotation_state{namespace="shop", secretrotation="fine", state="Ready", reason="Succeeded"}', values: '1x70'}
      - {series: 'silken_secretrotation_next_rotation_timestamp_seconds{namespace="shop", secretrotation="db"}', values: '0x70'}
      - {series: 'silken_secretrotation_next_rotation_timestamp_seconds{namespace="shop", secretrotation="fine"}', values: '86400x70'}
    alert_rule_test:
      - {alertname: SilkenSecretRotationFailing, eval_time: 14m, exp_alerts: []}
      - alertname: SilkenSecretRotationFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: A SecretRotation is failing, or its value is older than maxAge.
              description: "See: kubectl describe secretrotation --namespace shop db"
      - {alertname: SilkenSecretRotationOverdue, eval_time: 65m, exp_alerts: []}
      - alertname: SilkenSecretRotationOverdue
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: A rotation fell due more than an hour ago and has not ended.
              description: "See: kubectl describe secretrotation --namespace shop db"

  - name: a Run stays in the queue
    interval: 1m
    input_series:
      - {series: 'silken_queue_longest_wait_seconds{job="a"}', values: '0+60x25'}
      - {series: 'silken_queue_longest_wait_seconds{job="b"}', values: '30x25'}
    alert_rule_test:
      - {alertname: SilkenQueueSlow, eval_time: 20m, exp_alerts: []}
      - alertname: SilkenQueueSlow
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A Run has been in the queue for more than 15 minutes.
              description: Raise maxConcurrentRuns or maxConcurrentRunsPerNamespace, or check for drift less often.

  - name: drift and stored secrets last for an hour
    interval: 1m
    input_series:
      - {series: 'silken_workspace_drifted{namespace="shop", workspace="db"}', values: '1x60'}
      - {series: 'silken_workspace_drifted{namespace="shop", workspace="fine"}', values: '0x60'}
      - {series: 'silken_workspace_stored_secrets{namespace="shop", workspace="db"}', values: '2x60'}
      - {series: 'silken_workspace_stored_secrets{namespace="shop", workspace="fine"}', values: '0x60'}
    alert_rule_test:
      - {alertname: SilkenWorkspaceDrifted, eval_time: 59m, exp_alerts: []}
      - alertname: SilkenWorkspaceDrifted
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workspace: db}
            exp_annotations:
              summary: A Workspace's resources differ from what was applied.
              description: "See: kubectl silken plan --namespace shop db"
      - {alertname: SilkenSecretsInState, eval_time: 59m, exp_alerts: []}
      - alertname: SilkenSecretsInState
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, workspace: db}
            exp_annotations:
              summary: A Workspace's state holds secrets.
              description: "See: kubectl silken audit --namespace shop"

  - name: a sink that is ahead of the live Secret is told at once
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_diverged{namespace="shop", secretrotation="db"}', values: '0 1 0'}
    alert_rule_test:
      - {alertname: SilkenSinkAhead, eval_time: 2m, exp_alerts: []}
      - alertname: SilkenSinkAhead
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: A sink may hold a value that the live Secret lacks, so logins may fail, and the rotation is not moving.
              description: "The Diverged condition has the way out: kubectl describe secretrotation --namespace shop db"

  - name: a rollback that fails is told at once
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_rollback_failed{namespace="shop", secretrotation="db"}', values: '0 1 0'}
    alert_rule_test:
      - {alertname: SilkenRollbackFailed, eval_time: 0m, exp_alerts: []}
      - {alertname: SilkenRollbackFailed, eval_time: 2m, exp_alerts: []}
      - alertname: SilkenRollbackFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: Undoing a rotation has failed, so logins may be failing.
              description: "See: kubectl silken status --namespace shop rotation/db"

  - name: an automatic rollback is told until the next rotation
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_rolled_back{namespace="shop", secretrotation="db"}', values: '0 1 1 0'}
    alert_rule_test:
      - {alertname: SilkenRotationRolledBack, eval_time: 0m, exp_alerts: []}
      - {alertname: SilkenRotationRolledBack, eval_time: 3m, exp_alerts: []}
      - alertname: SilkenRotationRolledBack
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: A rotation has failed, and Silken has gone back to the earlier value.
              description: "See: kubectl silken status --namespace shop rotation/db"

  - name: a live check keeps failing, and one that a rewrite mends does not
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_verification{namespace="shop", secretrotation="db", result="Failed"}', values: '1x10'}
      - {series: 'silken_secretrotation_verification{namespace="shop", secretrotation="mended", result="Failed"}', values: '1x2 stale'}
      - {series: 'silken_secretrotation_verification{namespace="shop", secretrotation="mended", result="Passed"}', values: '_x3 1x7'}
      - {series: 'silken_secretrotation_verification{namespace="shop", secretrotation="unchecked", result="None"}', values: '1x10'}
    alert_rule_test:
      - {alertname: SilkenLiveCheckFailing, eval_time: 4m, exp_alerts: []}
      - alertname: SilkenLiveCheckFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: The check cannot log in with the value that applications have.
              description: "See: kubectl silken status --namespace shop rotation/db"

  - name: a step is stuck, and one that waits for approval or for retireAfter is not
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_step_seconds{namespace="shop", secretrotation="db", step="Restarting"}', values: '0+60x40'}
      - {series: 'silken_secretrotation_state{namespace="shop", secretrotation="db", state="Progressing", reason="Restarting"}', values: '1x40'}
      - {series: 'silken_secretrotation_step_seconds{namespace="shop", secretrotation="gated", step="Preparing"}', values: '0+60x40'}
      - {series: 'silken_secretrotation_state{namespace="shop", secretrotation="gated", state="Waiting", reason="AwaitingApproval"}', values: '1x40'}
      - {series: 'silken_secretrotation_step_seconds{namespace="shop", secretrotation="patient", step="Retiring"}', values: '0+60x40'}
    alert_rule_test:
      - {alertname: SilkenRotationStuck, eval_time: 35m, exp_alerts: []}
      - alertname: SilkenRotationStuck
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, secretrotation: db, step: Restarting}
            exp_annotations:
              summary: A step of a rotation has lasted more than 30 minutes.
              description: "See: kubectl silken status --namespace shop rotation/db"

  - name: a pod keeps a slot from being retired
    interval: 1m
    input_series:
      - {series: 'silken_secretrotation_state{namespace="shop", secretrotation="db", state="Retrying", reason="RetirementBlocked"}', values: '1x10'}
      - {series: 'silken_secretrotation_state{namespace="shop", secretrotation="patient", state="Progressing", reason="Retiring"}', values: '1x10'}
    alert_rule_test:
      - {alertname: SilkenRetirementBlocked, eval_time: 4m, exp_alerts: []}
      - alertname: SilkenRetirementBlocked
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, secretrotation: db}
            exp_annotations:
              summary: A pod still holds an old credential, which therefore still works.
              description: "See: kubectl silken status --namespace shop rotation/db"
