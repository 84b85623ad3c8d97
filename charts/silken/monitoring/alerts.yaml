# A Prometheus rule file. The expressions drop the labels of the pod, and a changing reason does not restart the wait.
groups:
  - name: silken
    rules:
      - alert: SilkenDown
        expr: max by (job) (silken_leader) == 0 or absent(silken_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Silken operator is leading, so nothing is applied or rotated.
          description: Check the operator's pods and log, and that Prometheus can scrape them.

      - alert: SilkenRotationUndelivered
        expr: max by (namespace, workspace) (silken_workspace_rotation_undelivered) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A new secret value has not reached all of its sinks.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} {{ $labels.workspace }}"

      - alert: SilkenSinkAhead
        expr: max by (namespace, secretrotation) (silken_secretrotation_diverged) == 1
        labels: {severity: critical}
        annotations:
          summary: A sink may hold a value that the live Secret lacks, so logins may fail, and the rotation is not moving.
          description: "The Diverged condition has the way out: kubectl describe secretrotation --namespace {{ $labels.namespace }} {{ $labels.secretrotation }}"

      - alert: SilkenRollbackFailed
        expr: max by (namespace, secretrotation) (silken_secretrotation_rollback_failed) == 1
        labels: {severity: critical}
        annotations:
          summary: Undoing a rotation has failed, so logins may be failing.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} rotation/{{ $labels.secretrotation }}"

      - alert: SilkenRotationRolledBack
        expr: max by (namespace, secretrotation) (silken_secretrotation_rolled_back) == 1
        labels: {severity: warning}
        annotations:
          summary: A rotation has failed, and Silken has gone back to the earlier value.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} rotation/{{ $labels.secretrotation }}"

      - alert: SilkenLiveCheckFailing
        expr: max by (namespace, secretrotation) (silken_secretrotation_verification{result="Failed"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The check cannot log in with the value that applications have.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} rotation/{{ $labels.secretrotation }}"

      - alert: SilkenRotationStuck
        expr: >-
          max by (namespace, secretrotation, step) (silken_secretrotation_step_seconds{step!="Retiring"}) > 1800
          unless on (namespace, secretrotation) silken_secretrotation_state{state="Waiting"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A step of a rotation has lasted more than 30 minutes.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} rotation/{{ $labels.secretrotation }}"

      - alert: SilkenRetirementBlocked
        expr: max by (namespace, secretrotation) (silken_secretrotation_state{reason="RetirementBlocked"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A pod still holds an old credential, which therefore still works.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} rotation/{{ $labels.secretrotation }}"

      - alert: SilkenSecretRotationFailing
        expr: max by (namespace, secretrotation) (silken_secretrotation_state{state=~"Retrying|Stalled"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A SecretRotation is failing, or its value is older than maxAge.
          description: "See: kubectl describe secretrotation --namespace {{ $labels.namespace }} {{ $labels.secretrotation }}"

      - alert: SilkenSecretRotationOverdue
        expr: time() - max by (namespace, secretrotation) (silken_secretrotation_next_rotation_timestamp_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A rotation fell due more than an hour ago and has not ended.
          description: "See: kubectl describe secretrotation --namespace {{ $labels.namespace }} {{ $labels.secretrotation }}"

      - alert: SilkenWorkspaceStalled
        expr: max by (namespace, workspace) (silken_workspace_state{state="Stalled"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Workspace has failed in a way that only a person can mend.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} {{ $labels.workspace }}"

      - alert: SilkenWorkspaceFailing
        expr: max by (namespace, workspace) (silken_workspace_state{state="Retrying"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A Workspace keeps failing, and is being retried.
          description: "See: kubectl silken status --namespace {{ $labels.namespace }} {{ $labels.workspace }}"

      - alert: SilkenQueueSlow
        expr: max by (job) (silken_queue_longest_wait_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Run has been in the queue for more than 15 minutes.
          description: Raise maxConcurrentRuns or maxConcurrentRunsPerNamespace, or check for drift less often.

      - alert: SilkenWorkspaceDrifted
        expr: max by (namespace, workspace) (silken_workspace_drifted) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A Workspace's resources differ from what was applied.
          description: "See: kubectl silken plan --namespace {{ $labels.namespace }} {{ $labels.workspace }}"

      - alert: SilkenSecretsInState
        expr: max by (namespace, workspace) (silken_workspace_stored_secrets) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A Workspace's state holds secrets.
          description: "See: kubectl silken audit --namespace {{ $labels.namespace }}"
