{{- define "silken.name" -}}
{{ contains "silken" .Release.Name | ternary .Release.Name (printf "%s-silken" .Release.Name) }}
{{- end }}

{{- define "silken.labels" -}}
app.kubernetes.io/name: silken
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object that has the release's name and namespace. */}}
{{- define "silken.metadata" -}}
name: {{ include "silken.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "silken.labels" . | nindent 2 }}
{{- end }}

{{- define "silken.selector" -}}
app.kubernetes.io/name: silken
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: manager
{{- end }}

{{- define "silken.image" -}}
{{ required "image.repository is required, since no image is published: build one with `make image IMG=...`, push it, and set image.repository and image.tag" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The runner defaults that have no flag of their own, as JSON, or nothing if none is set. */}}
{{- define "silken.runnerDefaults" }}
{{- $mirrors := dict }}
{{- range $engine, $mirror := .Values.engineMirrors }}
{{- if $mirror }}{{ $_ := set $mirrors $engine $mirror }}{{ end }}
{{- end }}
{{- $all := omit .Values.runner "image" "resources" "imagePullSecrets" "fastStart" }}
{{- $_ := set $all "providers" .Values.providers }}
{{- $_ = set $all "engineMirrors" $mirrors }}
{{- $given := dict }}
{{- range $name, $value := $all }}
{{- if $value }}{{ $_ = set $given $name $value }}{{ end }}
{{- end }}
{{- if eq (toString .Values.runner.fastStart) "false" }}{{ $_ = set $given "fastStart" false }}{{ end }}
{{- with $given }}{{ toJson . }}{{ end }}
{{- end }}

{{/* A role and its binding to the manager: a Role in .namespace or, with none, a ClusterRole. */}}
{{- define "silken.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $name := printf "%s-%s" (include "silken.name" .root) .purpose }}
{{- $metadata := dict "name" $name "labels" (include "silken.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "silken.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
