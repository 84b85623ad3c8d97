{{- $certificate := and .Values.metrics.enabled .Values.metrics.tlsSecret -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "silken.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # All new replicas start at once, so that the lease does not pass from one old replica to another for long.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "silken.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "silken.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "silken.name" . }}
      {{- range $field, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with $value }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "silken.selector" . | nindent 14 }}
        {{- end }}
      {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{- mergeOverwrite $restricted (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: manager
          image: {{ include "silken.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - manager
            - --leader-elect
            - --health-probe-bind-address=:8081
            - {{ .Values.runner.image | default (include "silken.image" .) | print "--runner-image=" | quote }}
            - --runner-image-pull-policy={{ .Values.image.pullPolicy }}
            {{- with .Values.runner.imagePullSecrets }}
            {{- $names := list }}
            {{- range . }}{{ $names = append $names .name }}{{ end }}
            - {{ join "," $names | print "--runner-image-pull-secrets=" | quote }}
            {{- end }}
            {{- with .Values.runner.resources }}
            - {{ toJson . | print "--runner-resources=" | quote }}
            {{- end }}
            {{- with include "silken.runnerDefaults" . }}
            {{- /* Kubernetes expands $(NAME) in arguments, and reads $$ as $. */}}
            - {{ replace "$" "$$" . | print "--runner-defaults=" | quote }}
            {{- end }}
            {{- range $list, $names := .Values.allowed }}
            {{- if not (has "*" $names) }}
            - {{ printf "--allowed-%s=%s" (kebabcase $list) (join "," $names) | quote }}
            {{- end }}
            {{- end }}
            {{- range $setting, $value := .Values.defaultState.s3 }}
            {{- with $value }}
            - {{ printf "--default-state-%s=%v" (regexReplaceAll "[A-Z]" $setting "-${0}" | lower) . | quote }}
            {{- end }}
            {{- end }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.watchLabelSelector }}
            - {{ print "--watch-label-selector=" . | quote }}
            {{- end }}
            {{- with .Values.clusterName }}
            - {{ print "--cluster-name=" . | quote }}
            {{- end }}
            {{- if .Values.approvalPolicy.enabled }}
            - --signed-requests
            {{- end }}
            - --max-concurrent-runs={{ int .Values.maxConcurrentRuns }}
            - --max-concurrent-runs-per-namespace={{ int .Values.maxConcurrentRunsPerNamespace }}
            {{- if .Values.metrics.enabled }}
            - --metrics-bind-address=:8443
            {{- end }}
            {{- if $certificate }}
            - --metrics-cert-dir=/etc/silken/metrics
            {{- end }}
          env:
            - name: MEMORY_LIMIT_MIB
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: 1Mi}
            # As many MB as the limit has MiB, which leaves 5% for git and /tmp.
            - name: GOMEMLIMIT
              value: $(MEMORY_LIMIT_MIB)000000
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: health
              containerPort: 8081
              protocol: TCP
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: 8443
              protocol: TCP
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- if $certificate }}
            - name: certificate
              mountPath: /etc/silken/metrics
              readOnly: true
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir:
            medium: Memory
            sizeLimit: 64Mi
        {{- with $certificate }}
        - name: certificate
          secret:
            secretName: {{ quote . }}
            # Naming the keys makes a Secret that lacks one stop the pod, where it would otherwise sign its own.
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
