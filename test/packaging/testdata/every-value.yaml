image: {tag: v2, pullPolicy: Always}
imagePullSecrets: [{name: registry}]
resources: {limits: {memory: 1Gi}}
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]
runner:
  image: example.com/runner:v3
  resources: {limits: {memory: 2Gi}}
  imagePullSecrets: [{name: a}, {name: b}]
  nodeSelector: {pool: runners}
  tolerations: [{operator: Exists}]
  affinity: {nodeAffinity: {}}
  priorityClassName: batch
  labels: {team: a}
  annotations: {note: $(HOME)}
  volumes: [{name: ca, configMap: {name: ca}}]
  volumeMounts: [{name: ca, mountPath: /mnt/ca}]
  keepWarm: 0s
  parallelism: 4
  fastStart: false
allowed: {serviceAccounts: [tofu, team-a/deploy-*], images: [example.com/*], volumeTypes: []}
providers: {mirrors: [{path: /opt/providers}], direct: true}
engineMirrors:
  tofu: {url: "https://example.com/tofu", publicKey: "line 1\nline 2"}
defaultState:
  s3: {bucket: state, region: eu-west-1, endpoint: "https://s3.example.com:9000", usePathStyle: true}
namespaces: [team-a, team-b]
watchLabelSelector: shard in (a, b),!paused
clusterName: "123"
maxConcurrentRuns: 1000000
maxConcurrentRunsPerNamespace: 7
priorityClassName: critical
podLabels: {team: platform, app.kubernetes.io/name: other}
podAnnotations: {note: "yes"}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]
approvalPolicy: {enabled: true, minimum: NonDestructive}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
metrics:
  readers: [{namespace: monitoring, name: prometheus}]
  tlsSecret: certificate
  serviceMonitor: {enabled: true, labels: {release: prometheus}, interval: 15s, tokenSecret: token}
  prometheusRule: {enabled: true, labels: {release: prometheus}, disabled: [SilkenSecretsInState]}
  dashboard: {enabled: true}
