image:
  # Required, since no image is published: build one with `make image IMG=...` and push it.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # Applies to runner pods too.
  pullPolicy: IfNotPresent

# Secrets in the release's namespace for pulling the manager's image, such as [{name: registry}].
imagePullSecrets: []

# One replica leads and the others stand by. Runs carry on while there is no leader.
replicas: 2

podDisruptionBudget:
  # Lets a drain take one replica at a time.
  enabled: true

# These apply to the manager's pods only.
resources:
  # Meant for up to 5,000 Workspaces. Go's memory target, GOMEMLIMIT, follows the limit.
  requests:
    cpu: 200m
    memory: 256Mi
  limits:
    memory: 512Mi
nodeSelector: {}
tolerations: []
affinity: {}
# Empty means that replicas prefer different nodes.
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}
# Merged over runAsNonRoot and the default seccomp profile, such as {runAsUser: 10001}. Any user will do.
podSecurityContext: {}
# For the manager's own requests to git and OCI hosts: HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and SSL_CERT_FILE with
# the path of a CA bundle in one of these volumes. The API server is never reached through the proxy.
env: []
volumes: []
volumeMounts: []

# How many runner pods there may be, warm ones included. Further Runs wait in a queue.
maxConcurrentRuns: 20
# How many Runs may be active in one namespace.
maxConcurrentRunsPerNamespace: 10

# What tells this cluster from others that share a state bucket. Give a replacement cluster the same name, and it takes
# the states over. Empty means a hash of the cluster's CA certificate.
clusterName: ""

# Defaults for the pods that run OpenTofu. A Workspace's spec.runner has the same fields: its maps are merged over
# these, and anything else that it sets replaces the default.
runner:
  # A full image reference. Defaults to the manager's image.
  image: ""
  # No limits: the memory a run needs depends on its providers, and a killed apply is costly.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  # Such as [{name: registry}]. Runners start in their Workspace's namespace, so the Secrets must be there.
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  labels: {}
  annotations: {}
  # emptyDir, configMap, secret, projected tokens, csi, image or persistentVolumeClaim. Only an emptyDir is writable.
  # What a volume names must exist in each Workspace's namespace.
  volumes: []
  volumeMounts: []
  # The pods' user and group. 0 means 65532 or, in a cluster that refuses that, the cluster's choice.
  runAsUser: 0
  # How long a pod waits for the Workspace's next Run, or with a plan that needs approval. Empty means 2m.
  keepWarm: ""
  # How many resources the engine works on at once. 0 means the engine's default, 10.
  parallelism: 0
  # false has the engine start each provider itself and read its whole schema.
  fastStart: true

# What a Workspace may ask for in place of those defaults. A final * stands for any ending, and [] allows nothing.
allowed:
  # For spec.serviceAccountName: a name in any namespace, or namespace/name.
  serviceAccounts: ["*"]
  # For spec.runner.image and image volumes, such as registry.example.com/runners/*.
  images: ["*"]
  # Of emptyDir, configMap, secret, projected, csi, image and persistentVolumeClaim.
  volumeTypes: ["*"]

# Where providers come from for a Workspace with no spec.providers, such as
# {mirrors: [{url: "https://mirror.example.com/providers/"}], direct: false}. Empty leaves it to the runner image.
providers: {}

# Where an engine that the runner image lacks comes from, for a Workspace with no spec.engine.mirror, such as
# {url: "https://mirror.example.com/tofu", publicKey: "an armored OpenPGP key"}. Empty means its makers.
engineMirrors:
  tofu: {}
  terraform: {}

# Where a Workspace with no spec.state keeps its state, as <namespace>/<name>.tfstate, using its own credentials.
defaultState:
  s3:
    # Empty means that every Workspace must set spec.state.
    bucket: ""
    # Empty means the region in the run's AWS environment.
    region: ""
    # The URL of an S3-compatible store. Empty means the one in the run's AWS environment, or else AWS.
    endpoint: ""
    # Puts the bucket in the URL's path, as most S3-compatible stores need.
    usePathStyle: false
    # Asks the store to encrypt each object (SSE-S3).
    encrypt: false
    # For stores that refuse object tags, such as Cloudflare R2, or checksum headers.
    skipObjectTags: false
    skipS3Checksum: false

# The namespaces to watch, which must exist. Each gets a Role and a RoleBinding, and no ClusterRole is made.
# Empty means every namespace.
namespaces: []

# Work only on the Workspaces and SecretRotations that match, such as "shard=a" or "!shard". Releases that share a
# cluster need different names and selectors that do not overlap, and only one may install the CRDs.
watchLabelSelector: ""

crds:
  # Installs and upgrades the CRDs with the release. Uninstalling keeps them, and so every Workspace.
  install: true

userRoles:
  # Makes the roles <release>-view, <release>-edit and <release>-approver, for you to bind.
  enabled: true
  # Adds the first to Kubernetes' view role and the second to edit and admin, which can already read the Secrets that a
  # Workspace could. The approver role is never added.
  aggregate: true

approvalPolicy:
  # Lets only holders of the verb approve approve a plan or loosen a Workspace's gates, and lets an approver who is no
  # editor do nothing else. It also refuses a request that is signed with another's name, so the names on record are proof.
  enabled: false
  # The loosest spec.approval that others may create a Workspace with: Auto, NonDestructive or Manual. Under Auto, they
  # can delete a gated Workspace and create it again with no gate.
  minimum: Auto
  # Refuses a request that is not signed, such as one from kubectl annotate, git or Argo CD's actions.
  requireSignatures: false

networkPolicy:
  # For the manager's pods. Runners are under the policies of their own namespaces.
  enabled: false
  # Who may connect to the metrics port, as NetworkPolicy peers. Empty means anyone. No other port is open.
  metricsFrom: []
  # The manager needs DNS, the API server, and the git and OCI hosts whose refs it looks up.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 22, protocol: TCP}
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}

metrics:
  # Served over TLS on port 8443, to bearer tokens that may get the non-resource URL /metrics.
  enabled: true
  # ServiceAccounts to allow that, such as [{namespace: monitoring, name: prometheus}]. This takes cluster-wide
  # bindings, even if namespaces is set.
  readers: []
  # A Secret with tls.crt, tls.key and ca.crt for <release>.<namespace>.svc. Empty means a self-signed certificate,
  # which the ServiceMonitor does not verify.
  tlsSecret: ""
  # These two need the Prometheus Operator's CRDs. Give them the labels that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    labels: {}
    # Empty means Prometheus's own interval.
    interval: ""
    # A Secret whose key "token" Prometheus sends. Empty means its own ServiceAccount's token.
    tokenSecret: ""
  prometheusRule:
    enabled: false
    labels: {}
    # Alerts to leave out, such as [SilkenSecretsInState].
    disabled: []
  # A ConfigMap with the Grafana dashboard, for Grafana's sidecar to find.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
