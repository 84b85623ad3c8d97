---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretrotations.silken.dev
spec:
  group: silken.dev
  names:
    categories:
    - silken
    kind: SecretRotation
    listKind: SecretRotationList
    plural: secretrotations
    shortNames:
    - rotation
    singular: secretrotation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
      type: integer
    - jsonPath: .status.lastRotationTime
      name: Rotated
      type: date
    - jsonPath: .status.nextRotationTime
      name: Next
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SecretRotation rotates a key of a Secret, or an ephemeral resource, in a safe order: stage the new value,
          deliver it through every Workspace that reads it, publish it, and restart its consumers.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what is rotated, when, and what follows.
            properties:
              ephemeralResource:
                description: EphemeralResource is an ephemeral block whose sinks are
                  written anew on each rotation.
                properties:
                  address:
                    description: 'Address of the block, with no instance keys: ephemeral.random_password.db
                      or module.db.ephemeral.random_password.this.'
                    maxLength: 1024
                    pattern: ^(module\.[^.\[\]\s]+\.)*ephemeral\.[^.\[\]\s]+\.[^.\[\]\s]+$
                    type: string
                  workspace:
                    description: Workspace is the name of a Workspace in the same
                      namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - address
                - workspace
                type: object
                x-kubernetes-validations:
                - message: 'what is rotated cannot change: make another SecretRotation'
                  rule: self == oldSelf
              generate:
                description: Generate makes Silken generate each value. Leave it out
                  if something else writes the Secret.
                properties:
                  alphabet:
                    description: |-
                      Alphabet lists the printable ASCII characters to draw from. The default is letters and digits,
                      which RDS and connection URLs accept as they are.
                    maxLength: 256
                    minLength: 2
                    pattern: ^[!-~]+$
                    type: string
                  length:
                    default: 32
                    description: Length in characters.
                    format: int32
                    maximum: 1024
                    minimum: 8
                    type: integer
                type: object
              interval:
                description: Interval is the time from one rotation to the next, such
                  as 720h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 720h
                  rule: duration(self) >= duration('1s')
              maxAge:
                description: MaxAge flags a value that has gone unchanged for longer
                  than this.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 2160h
                  rule: duration(self) >= duration('1s')
              previousKey:
                description: PreviousKey is another key of the Secret that keeps the
                  value last replaced by a generated one.
                maxLength: 253
                pattern: ^[-._a-zA-Z0-9]+$
                type: string
              restart:
                description: Restart lists workloads to restart once a new value is
                  delivered and published.
                items:
                  description: Workload is a consumer of the Secret in the same namespace.
                  properties:
                    kind:
                      description: Kind of the workload.
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      type: string
                    name:
                      description: Name of the object.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - kind
                - name
                x-kubernetes-list-type: map
              schedule:
                description: Schedule is a five-field cron expression, or a name such
                  as @monthly. Missed times collapse into one rotation.
                maxLength: 128
                minLength: 1
                type: string
              secretKeyRef:
                description: SecretKeyRef is the key to rotate.
                properties:
                  key:
                    description: Key within the object's data.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  name:
                    description: Name of the object.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - key
                - name
                type: object
                x-kubernetes-validations:
                - message: 'what is rotated cannot change: make another SecretRotation'
                  rule: self == oldSelf
              suspend:
                description: Suspend stops new rotations. One that has begun finishes,
                  so that the Secret and its sinks end equal.
                type: boolean
              timeZone:
                description: TimeZone of the schedule, such as Europe/Berlin. The
                  default is UTC.
                maxLength: 64
                pattern: ^[A-Za-z][A-Za-z0-9_+/-]*$
                type: string
              workspaces:
                description: |-
                  Workspaces must each deliver a value before it is published, beside any others that write it. Left out, they are
                  those that ever have. One that is gone holds the rotation until it is taken off this list, which may be empty.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
            type: object
            x-kubernetes-validations:
            - message: set exactly one of secretKeyRef and ephemeralResource
              rule: has(self.secretKeyRef) != has(self.ephemeralResource)
            - message: 'what is rotated cannot change: make another SecretRotation'
              rule: has(self.secretKeyRef) == has(oldSelf.secretKeyRef)
            - message: generate needs secretKeyRef
              rule: '!has(self.generate) || has(self.secretKeyRef)'
            - message: set schedule or interval, not both
              rule: '!(has(self.schedule) && has(self.interval))'
            - message: timeZone needs schedule
              rule: '!has(self.timeZone) || has(self.schedule)'
            - message: a schedule or interval needs generate or ephemeralResource;
                for a Secret that something else writes, use maxAge
              rule: '!(has(self.schedule) || has(self.interval)) || has(self.generate)
                || has(self.ephemeralResource)'
            - message: previousKey needs secretKeyRef, and must differ from its key
              rule: '!has(self.previousKey) || (has(self.secretKeyRef) && self.previousKey
                != self.secretKeyRef.key)'
            - message: workspaces needs secretKeyRef
              rule: '!has(self.workspaces) || has(self.secretKeyRef)'
          status:
            default:
              observedGeneration: -1
            description: Status is what Silken has observed.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling, Stalled and Diverged.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fingerprint:
                description: Fingerprint is an HMAC of the current version's value,
                  by which a change to the Secret is noticed.
                type: string
              generating:
                description: Generating is true from when Silken decides to generate
                  the pending version until it has published it.
                type: boolean
              lastHandledRequest:
                description: |-
                  LastHandledRequest is the last value of the silken.dev/requested-at annotation that a rotation answered,
                  by ending or by meeting a failure.
                type: string
              lastRotationTime:
                description: LastRotationTime is when the current value took effect.
                format: date-time
                type: string
              nextRotationTime:
                description: NextRotationTime is when the schedule or interval next
                  falls due.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              pendingRequest:
                description: PendingRequest is the value of the silken.dev/requested-at
                  annotation that the pending version answers.
                type: string
              pendingRestarts:
                description: PendingRestarts are the workloads that have yet to be
                  restarted for the current version.
                items:
                  description: Workload is a consumer of the Secret in the same namespace.
                  properties:
                    kind:
                      description: Kind of the workload.
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      type: string
                    name:
                      description: Name of the object.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              pendingVersion:
                description: PendingVersion is the version being delivered, if any.
                format: int64
                type: integer
              sourceVersion:
                description: SourceVersion is the Workspace's version of an ephemeral
                  resource that the current version stands for.
                format: int64
                type: integer
              step:
                description: Step is where the rotation in progress stands.
                enum:
                - Preparing
                - Delivering
                type: string
              triggered:
                description: Triggered is the last version that an ephemeral resource
                  was asked for.
                format: int64
                type: integer
              version:
                description: Version counts the values that have been delivered. The
                  adopted or first generated value is 1.
                format: int64
                type: integer
              workspaces:
                description: Workspaces are those that read the value or once wrote
                  it, and whether each has the newest one.
                items:
                  description: WorkspaceDelivery says whether a Workspace has the
                    newest value.
                  properties:
                    delivered:
                      description: Delivered is true once all of its sinks have accepted
                        the value.
                      type: boolean
                    gone:
                      description: Gone is true if it must deliver the value, but
                        does not exist or no longer sends the value to a sink.
                      type: boolean
                    name:
                      description: Name of the Workspace.
                      type: string
                    rehearsal:
                      description: Rehearsal is set while it must show, or has shown,
                        that its plan for the new value passes its gates.
                      enum:
                      - Due
                      - Passed
                      type: string
                    wrote:
                      description: 'Wrote is set once it has sent a value to a sink:
                        to the HMAC of the last one that it delivered, or to "unknown".'
                      type: string
                  required:
                  - delivered
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
