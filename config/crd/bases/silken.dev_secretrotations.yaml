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
    - jsonPath: .status.activeSlot
      name: Slot
      priority: 1
      type: string
    - jsonPath: .status.step
      name: Step
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SecretRotation rotates a key of a Secret, or an ephemeral resource, in a safe order: stage the new value,
          deliver it through every Workspace that writes it, verify it, publish it, and restart its consumers.
          With two slots, the old credential works until no consumer holds it.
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
              copyTo:
                description: CopyTo lists Secrets of other namespaces that get the
                  keys which Silken writes.
                items:
                  description: |-
                    Copy is a Secret that follows the live one. It must exist, and have the annotation
                    silken.dev/accept-from: <namespace>/<SecretRotation>.
                  properties:
                    name:
                      description: Name of the object.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespace:
                      description: Namespace of the Secret.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    restart:
                      description: Restart lists workloads of that namespace to restart.
                        Each must use the Secret.
                      items:
                        description: Workload is a consumer of a Secret, in that Secret's
                          namespace.
                        properties:
                          kind:
                            description: Kind of the workload.
                            enum:
                            - Deployment
                            - StatefulSet
                            - DaemonSet
                            - Rollout
                            - CronJob
                            - Job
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
                  required:
                  - name
                  - namespace
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-map-keys:
                - namespace
                - name
                x-kubernetes-list-type: map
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
                      which RDS and connection URLs accept as they are, and also -._~ if a Symbol is required.
                    maxLength: 256
                    minLength: 2
                    pattern: ^[!-~]+$
                    type: string
                  bits:
                    description: 'Bits is the size of a key: 256 by default for ECDSA,
                      and 3072 for RSA.'
                    enum:
                    - 256
                    - 384
                    - 521
                    - 2048
                    - 3072
                    - 4096
                    format: int32
                    type: integer
                  length:
                    default: 32
                    description: Length of a Password in characters, or the number
                      of random bytes that Hex and Base64 encode. Keys ignore it.
                    format: int32
                    maximum: 1024
                    minimum: 8
                    type: integer
                  require:
                    description: Require lists classes of which every Password has
                      a character.
                    items:
                      description: CharacterClass is a class of ASCII characters.
                      enum:
                      - Digit
                      - Upper
                      - Lower
                      - Symbol
                      type: string
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: set
                  type:
                    description: 'Type of the value; Password by default. A private
                      key is in PKCS #8 and PEM, with its public half under <key>.pub.'
                    enum:
                    - Password
                    - Hex
                    - Base64
                    - Ed25519
                    - ECDSA
                    - RSA
                    type: string
                type: object
                x-kubernetes-validations:
                - message: alphabet and require are for type Password
                  rule: '!(has(self.alphabet) || has(self.require)) || !has(self.type)
                    || self.type == ''Password'''
                - message: bits is 256, 384 or 521 for type ECDSA, and 2048, 3072
                    or 4096 for type RSA
                  rule: '!has(self.bits) || (has(self.type) && ((self.type == ''ECDSA''
                    && self.bits <= 521) || (self.type == ''RSA'' && self.bits >=
                    2048)))'
              interval:
                description: Interval is the time from one rotation to the next, such
                  as 30d.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 30d
                  rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                    || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self)
                    >= duration('1s'))
              maxAge:
                description: MaxAge flags a value that has gone unchanged for longer
                  than this.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 90d
                  rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                    || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self)
                    >= duration('1s'))
              previousKey:
                description: PreviousKey is another key of the Secret that keeps the
                  value last replaced by a generated one.
                maxLength: 253
                pattern: ^[-._a-zA-Z0-9]+$
                type: string
              refreshMounts:
                description: |-
                  RefreshMounts annotates the pods that mount the Secret, so that their files change at once and not within
                  the kubelet's minute. With slots this is always done.
                type: boolean
              restart:
                description: Restart lists workloads to restart once a new value is
                  delivered and published. Jobs and CronJobs are waited for instead.
                items:
                  description: Workload is a consumer of a Secret, in that Secret's
                    namespace.
                  properties:
                    kind:
                      description: Kind of the workload.
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - Rollout
                      - CronJob
                      - Job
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
              restartSelector:
                description: RestartSelector adds the workloads of the namespace that
                  have these labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'an empty selector would restart every workload: name a
                    label'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
              retireAfter:
                description: RetireAfter is how long the old slot goes on working
                  after the rollout has ended. The default is no longer than pods
                  hold it.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 0s, such as 10m
                  rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                    || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self)
                    >= duration('0s'))
              rollbackAfter:
                description: |-
                  RollbackAfter is how long delivery, the check or the rollout may each take. A rotation that overruns it, or whose check or
                  rollout fails, is undone. Left out, it keeps trying. Waiting for approval does not count.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, such as 15m
                  rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                    || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self)
                    >= duration('1s'))
              schedule:
                description: Schedule is a five-field cron expression, or a name such
                  as @monthly. Missed times collapse into one rotation.
                maxLength: 128
                minLength: 1
                type: string
              secretKeyRef:
                description: SecretKeyRef is the key to rotate. With slots, it has
                  the active slot's value.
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
              slots:
                description: Slots are two credentials that take turns, so that the
                  one in use is never changed.
                items:
                  description: Slot is one of two credentials that take turns. Silken
                    generates its value, or the target mints it.
                  properties:
                    data:
                      additionalProperties:
                        description: Text is a template or a plain value for a key
                          of a Secret. Anyone who may read the SecretRotation can
                          read it.
                        maxLength: 16384
                        type: string
                      description: Data are keys that the live Secret gets with this
                        slot's value, such as its user name.
                      maxProperties: 16
                      type: object
                      x-kubernetes-validations:
                      - message: each name must be valid as a key of a Secret
                        rule: self.all(key, key.matches('^[-._a-zA-Z0-9]{1,253}$'))
                    name:
                      description: Name of the slot, for status.
                      maxLength: 32
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    outputs:
                      additionalProperties:
                        description: OutputName names an output of a root module.
                        maxLength: 253
                        pattern: ^[^\s.\[\]]+$
                        type: string
                      description: Outputs names, for each key of the live Secret,
                        the Workspace's output that fills it.
                      maxProperties: 16
                      type: object
                      x-kubernetes-validations:
                      - message: each name must be valid as a key of a Secret
                        rule: self.all(key, key.matches('^[-._a-zA-Z0-9]{1,200}$'))
                    resource:
                      description: 'Resource mints the credential, and is replaced
                        to renew it. Such a credential is in state: encrypt that.'
                      properties:
                        address:
                          description: 'Address of one instance, as -replace takes
                            it: aws_iam_access_key.a or aws_iam_access_key.this["a"].'
                          maxLength: 1024
                          pattern: ^[^\s.\[\]-][^\n]*\.[^\n]+$
                          type: string
                        workspace:
                          description: Workspace is the name of a Workspace in the
                            same namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - address
                      - workspace
                      type: object
                    secretKeyRef:
                      description: SecretKeyRef is where Silken keeps the slot's value,
                        for a Workspace to read through an ephemeralVars entry of
                        its own.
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
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of secretKeyRef and resource
                    rule: has(self.secretKeyRef) != has(self.resource)
                  - message: resource and outputs go together
                    rule: has(self.outputs) == has(self.resource)
                maxItems: 2
                minItems: 2
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: each slot needs a key of its own
                  rule: size(self) != 2 || !has(self[0].secretKeyRef) || !has(self[1].secretKeyRef)
                    || self[0].secretKeyRef != self[1].secretKeyRef
                - message: each slot needs a resource of its own
                  rule: size(self) != 2 || !has(self[0].resource) || !has(self[1].resource)
                    || self[0].resource != self[1].resource
              suspend:
                description: Suspend stops new rotations. One that has begun finishes,
                  so that the Secret and its sinks end equal.
                type: boolean
              templates:
                additionalProperties:
                  description: Text is a template or a plain value for a key of a
                    Secret. Anyone who may read the SecretRotation can read it.
                  maxLength: 16384
                  type: string
                description: |-
                  Templates are further keys of the Secret, made from its other keys: postgres://{{ .username }}:{{ .password | urlEscape }}@db.
                  The functions are urlEscape, base64 and json.
                maxProperties: 16
                type: object
                x-kubernetes-validations:
                - message: each name must be valid as a key of a Secret
                  rule: self.all(key, key.matches('^[-._a-zA-Z0-9]{1,253}$'))
              timeZone:
                description: TimeZone of the schedule, such as Europe/Berlin. The
                  default is UTC.
                maxLength: 64
                pattern: ^[A-Za-z][A-Za-z0-9_+/-]*$
                type: string
              verify:
                description: Verify logs in with a value before it is published, and
                  with the live one on request.
                properties:
                  interval:
                    description: Interval is the time between checks of the live value.
                      One that fails is written to its sinks again.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, such as 1h
                      rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                        || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') &&
                        duration(self) >= duration('1s'))
                  podTemplateRef:
                    description: |-
                      PodTemplateRef names a PodTemplate that is written as the application is: wherever it names the live Secret,
                      it gets the value to check. Exit status 0 passes.
                    properties:
                      name:
                        description: Name of the object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  timeout:
                    default: 2m
                    description: Timeout is how long a failing check is repeated before
                      it counts as failed.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, such as 2m
                      rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                        || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') &&
                        duration(self) >= duration('1s'))
                required:
                - podTemplateRef
                type: object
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
            - message: a schedule or interval needs generate or ephemeralResource,
                or slots; for a Secret that something else writes, use maxAge
              rule: '!(has(self.schedule) || has(self.interval)) || has(self.generate)
                || has(self.ephemeralResource) || has(self.slots)'
            - message: previousKey needs secretKeyRef, and must differ from its key
              rule: '!has(self.previousKey) || (has(self.secretKeyRef) && self.previousKey
                != self.secretKeyRef.key)'
            - message: workspaces needs secretKeyRef
              rule: '!has(self.workspaces) || has(self.secretKeyRef)'
            - message: slots, templates, verify, copyTo and refreshMounts need secretKeyRef
              rule: has(self.secretKeyRef) || !(has(self.slots) || has(self.templates)
                || has(self.verify) || has(self.copyTo) || has(self.refreshMounts))
            - message: give both slots a secretKeyRef and set generate, or give both
                a resource and leave generate out
              rule: '!has(self.slots) || self.slots.all(s, has(s.secretKeyRef) ==
                has(self.generate))'
            - message: a slot's secretKeyRef must name another Secret than the one
                that consumers read
              rule: '!has(self.slots) || !has(self.secretKeyRef) || self.slots.all(s,
                !has(s.secretKeyRef) || s.secretKeyRef.name != self.secretKeyRef.name)'
            - message: a slot's outputs must have an entry for the key of secretKeyRef
              rule: '!has(self.slots) || !has(self.secretKeyRef) || self.slots.all(s,
                !has(s.outputs) || self.secretKeyRef.key in s.outputs)'
            - message: retireAfter needs slots
              rule: '!has(self.retireAfter) || has(self.slots)'
            - message: rollbackAfter needs generate or slots
              rule: '!has(self.rollbackAfter) || has(self.generate) || has(self.slots)'
          status:
            default:
              observedGeneration: -1
            description: Status is what Silken has observed.
            properties:
              activeSlot:
                description: ActiveSlot is the slot that the live Secret has.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling, Stalled, Diverged
                  and Verified.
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
                description: Generating is true from when Silken decides to bring
                  about the pending version until it has published it.
                type: boolean
              history:
                description: History has the last 10 rotations, the newest first.
                items:
                  description: RotationAttempt is one rotation, from its cause to
                    its end.
                  properties:
                    actors:
                      description: Actors are those who asked for it, and for its
                        rollback.
                      items:
                        description: Actor is who asked for something.
                        properties:
                          act:
                            description: Act is what was asked for.
                            enum:
                            - Approve
                            - Run
                            - Operate
                            - Unlock
                            - Acknowledge
                            - Rotate
                            - RollBack
                            type: string
                          name:
                            description: Name is the user's or, for a request that
                              was not signed, that of the program which made it.
                            type: string
                          subject:
                            description: Subject is the ID of the plan, lock or risk,
                              for an act that names one.
                            type: string
                          verified:
                            description: Verified is true if the API server has checked
                              the name. Otherwise it is only what the client claimed.
                            type: boolean
                        required:
                        - act
                        - verified
                        type: object
                      maxItems: 4
                      type: array
                      x-kubernetes-list-type: atomic
                    cause:
                      description: Cause is what asked for it.
                      enum:
                      - Request
                      - Schedule
                      - Missing
                      - Changed
                      - CheckFailed
                      - Restored
                      type: string
                    finishedAt:
                      description: FinishedAt is when it ended.
                      format: date-time
                      type: string
                    message:
                      description: Message says why it was rolled back.
                      type: string
                    outcome:
                      description: Outcome is how it ended.
                      enum:
                      - Succeeded
                      - RolledBack
                      - Abandoned
                      type: string
                    publishedAt:
                      description: PublishedAt is when the live Secret had the new
                        value.
                      format: date-time
                      type: string
                    slot:
                      description: Slot is the one that it renewed.
                      type: string
                    startedAt:
                      description: StartedAt is when it began.
                      format: date-time
                      type: string
                    steps:
                      description: Steps are those that it has begun, in order.
                      items:
                        description: StepTime is the beginning of a step.
                        properties:
                          startedAt:
                            description: StartedAt is when.
                            format: date-time
                            type: string
                          step:
                            description: Step is the one that began.
                            enum:
                            - Preparing
                            - Delivering
                            - Verifying
                            - Restarting
                            - Retiring
                            - RollingBack
                            type: string
                        required:
                        - startedAt
                        - step
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    verified:
                      description: Verified is true if a pod logged in with the value
                        before that.
                      type: boolean
                    version:
                      description: Version is the one that it set out to bring.
                      format: int64
                      type: integer
                  required:
                  - cause
                  - startedAt
                  - version
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              lastHandledRequest:
                description: |-
                  LastHandledRequest is the last value of the silken.dev/requested-at annotation that a rotation answered,
                  by ending or by meeting a failure.
                type: string
              lastHandledRewrite:
                description: LastHandledRewrite is the last value of the silken.dev/rewrite
                  annotation that has been passed on to the Workspaces.
                type: string
              lastHandledRollback:
                description: LastHandledRollback is the last value of the silken.dev/rollback
                  annotation that has begun a rollback, or found nothing to undo.
                type: string
              lastHandledVerify:
                description: LastHandledVerify is the last value of the silken.dev/verify
                  annotation whose check has passed or timed out.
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
              pendingCopies:
                description: PendingCopies are the Secrets of copyTo, as namespace/name,
                  that have yet to be written or have their workloads restarted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              pendingRequest:
                description: PendingRequest is the value of the silken.dev/requested-at
                  annotation that the pending version answers.
                type: string
              pendingRestarts:
                description: PendingRestarts are the workloads that have yet to be
                  restarted for the current version.
                items:
                  description: Workload is a consumer of a Secret, in that Secret's
                    namespace.
                  properties:
                    kind:
                      description: Kind of the workload.
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - Rollout
                      - CronJob
                      - Job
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
              renewal:
                description: Renewal is the slot that is getting a new value, to be
                  switched to or to retire its old one.
                properties:
                  replaces:
                    description: Replaces is the HMAC of the value that it must no
                      longer have. If that is empty, the value that it has will do.
                    type: string
                  slot:
                    description: Slot is its name.
                    type: string
                  token:
                    description: Token asks the Workspace of a minted slot to replace
                      its resource, once.
                    type: string
                required:
                - slot
                type: object
              replaced:
                description: Replaced is set for as long as a rollback can return
                  to the value before the current one.
                properties:
                  since:
                    description: Since is when that value took effect.
                    format: date-time
                    type: string
                  slot:
                    description: Slot has that value, and is not yet retired. With
                      no slots, the Secret silken-previous-<name> has it.
                    type: string
                required:
                - since
                type: object
              rollback:
                description: Rollback is set from when a rotation begins to be undone
                  until the next one starts.
                properties:
                  message:
                    description: Message says what went wrong, or who asked.
                    type: string
                  requested:
                    description: Requested is true if a person asked for it.
                    type: boolean
                  time:
                    description: Time is when it began. The schedule counts from then.
                    format: date-time
                    type: string
                required:
                - message
                - time
                type: object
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
                - Verifying
                - Restarting
                - Retiring
                - RollingBack
                type: string
              stepStartedAt:
                description: StepStartedAt is the time from which the step's limits
                  count.
                format: date-time
                type: string
              switchedAt:
                description: SwitchedAt is when the current value reached the live
                  Secret and its copies. It is kept while pods are followed.
                format: date-time
                type: string
              triggered:
                description: Triggered is the last version that an ephemeral resource
                  was asked for.
                format: int64
                type: integer
              unswitched:
                description: Unswitched is true while the live Secret has the credential
                  from before the slots, whose data is neither slot's.
                type: boolean
              verification:
                description: Verification is the latest check.
                properties:
                  fingerprint:
                    description: Fingerprint is the HMAC of that value.
                    type: string
                  finishedAt:
                    description: FinishedAt is when that pod was seen to have ended.
                    format: date-time
                    type: string
                  passed:
                    description: Passed is true once a pod has logged in.
                    type: boolean
                  pod:
                    description: Pod names the latest pod, and the Secret that it
                      reads. One that failed is kept until the next begins.
                    type: string
                  problem:
                    description: Problem says how the last pod failed. It has nothing
                      that the pod wrote.
                    type: string
                  request:
                    description: Request is the value of the silken.dev/verify annotation
                      that the check answers.
                    type: string
                  startedAt:
                    description: StartedAt is the time from which verify.timeout counts.
                    format: date-time
                    type: string
                required:
                - fingerprint
                - startedAt
                type: object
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
