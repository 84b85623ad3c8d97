---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: runs.silken.dev
spec:
  group: silken.dev
  names:
    categories:
    - silken
    kind: Run
    listKind: RunList
    plural: runs
    shortNames:
    - tofurun
    singular: run
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workspace.name
      name: Workspace
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.cause
      name: Cause
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Run is one execution of the engine for a Workspace, in one pod.
          Silken makes Runs; people read them.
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
            description: Spec is what the runner is told. It never changes.
            properties:
              acknowledged:
                description: Acknowledged is the value that silken.dev/acknowledge
                  had when the Run was made.
                type: string
              actors:
                description: Actors are those whose requests the Run was made to answer.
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
                      description: Name is the user's or, for a request that was not
                        signed, that of the program which made it.
                      type: string
                    subject:
                      description: Subject is the ID of the plan, lock or risk, for
                        an act that names one.
                      type: string
                    verified:
                      description: Verified is true if the API server has checked
                        the name. Otherwise it is only what the client claimed.
                      type: boolean
                  required:
                  - act
                  - verified
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              approvedPlan:
                description: ApprovedPlan is the value that silken.dev/approve had
                  when the Run was made.
                type: string
              artifact:
                description: Artifact is the archive of a Flux source.
                properties:
                  digest:
                    description: Digest that the archive must have, as algorithm:hex.
                    type: string
                  url:
                    description: URL of the archive.
                    type: string
                required:
                - digest
                - url
                type: object
              basis:
                description: Basis is a keyed digest of the module and its ordinary
                  inputs.
                type: string
              cause:
                description: Cause says why it was started.
                enum:
                - Change
                - Rotation
                - Request
                - Approval
                - Window
                - Retry
                - Interval
                - OutputsMissing
                - Deletion
                - Unlock
                - Schedule
                type: string
              cluster:
                description: Cluster tells this cluster from another that has a Workspace
                  of the same name.
                type: string
              configuration:
                description: Configuration is the Workspace's, with the operator's
                  defaults filled in and a ConfigMap's files made inline.
                properties:
                  approval:
                    default: Auto
                    description: |-
                      Approval is Auto; NonDestructive, for a person to approve plans that destroy or replace anything but
                      a rotated sink; Manual, for a person to approve every plan with changes; or Never, to plan only.
                    enum:
                    - Auto
                    - NonDestructive
                    - Manual
                    - Never
                    type: string
                  companions:
                    description: Companions describe write-only attributes that follow
                      no usual pattern. They add to what Silken knows of providers.
                    items:
                      description: Companion says what makes a provider send a write-only
                        attribute.
                      properties:
                        attribute:
                          description: Attribute is the write-only attribute. Nested
                            blocks are joined with dots.
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z_][A-Za-z0-9_-]*)*$
                          type: string
                        companion:
                          description: |-
                            Companion is the number, string or map of them to bump, named in the same way. The module must set it,
                            unless the provider detects changes.
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z_][A-Za-z0-9_-]*)*$
                          type: string
                        detectsChanges:
                          description: DetectsChanges says that the provider sends
                            each new value by itself, where the module sets no companion.
                          type: boolean
                        mustIncrease:
                          description: |-
                            MustIncrease says that an update leaves the value out unless it raises the companion.
                            After any other update, the value is written again.
                          type: boolean
                        needsCompanion:
                          description: NeedsCompanion says that not even a create
                            sends the value while the companion is unset.
                          type: boolean
                        readBy:
                          description: ReadBy is a type of ephemeral resource that
                            reads the value back. One of the resource's own type needs
                            no mention.
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*$
                          type: string
                        requires:
                          description: Requires names an attribute of the resource,
                            such as apply_immediately, that must be true for a new
                            value to take effect.
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*$
                          type: string
                        resourceType:
                          description: ResourceType is the type of the resource, such
                            as azapi_resource.
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*$
                          type: string
                        sentTogether:
                          description: |-
                            SentTogether marks attributes of one block of which a write removes those that it does not send.
                            Their companions are all bumped at once.
                          type: boolean
                      required:
                      - attribute
                      - resourceType
                      type: object
                      x-kubernetes-validations:
                      - message: set companion or detectsChanges
                        rule: has(self.companion) || (has(self.detectsChanges) &&
                          self.detectsChanges)
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - resourceType
                    - attribute
                    x-kubernetes-list-type: map
                  drift:
                    default: Correct
                    description: Drift is Correct, to apply subject to approval, or
                      Report, to apply only a plan that a person approves.
                    enum:
                    - Correct
                    - Report
                    type: string
                  engine:
                    description: Engine states which engine the module needs.
                    properties:
                      mirror:
                        description: Mirror serves releases in place of the engine's
                          makers. The default is the operator's.
                        properties:
                          publicKey:
                            description: PublicKey is the armored OpenPGP key that
                              signs the mirror's releases. The default is the makers'
                              key.
                            maxLength: 32768
                            type: string
                          url:
                            description: URL of the mirror.
                            maxLength: 2048
                            pattern: ^https?://[^/@\s]+(/\S*)?$
                            type: string
                        required:
                        - url
                        type: object
                      name:
                        default: tofu
                        description: 'Name of the engine: tofu or terraform.'
                        enum:
                        - tofu
                        - terraform
                        type: string
                      version:
                        description: |-
                          Version is a version or a constraint, such as "1.11.5" or "~> 1.11".
                          If the runner image has no such engine, each run installs the newest that fits, and checks its signature.
                        maxLength: 128
                        pattern: ^(\s*(=|!=|>|<|>=|<=|~>)?\s*v?[0-9]+(\.[0-9]+){0,2}(-[0-9A-Za-z.-]+)?\s*(,|$))*$
                        type: string
                    type: object
                  env:
                    description: |-
                      Env sets environment variables for the engine, its providers and the state backend.
                      It wins over envFrom. Values are taken as written: $(NAME) is not expanded.
                    items:
                      description: EnvVar is an environment variable, in the shape
                        that a container's env has.
                      properties:
                        name:
                          description: Name of the variable. Names that would defeat
                            a guarantee, such as TF_LOG and TF_CLI_ARGS, are refused.
                          maxLength: 253
                          pattern: ^[!-<>-~]+$
                          type: string
                        value:
                          description: Value of the variable. It is copied to each
                            Run, so keep credentials in valueFrom.
                          type: string
                        valueFrom:
                          description: ValueFrom reads the value from an object. The
                            runner reads it; it is never in the pod's spec.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef is a key of a ConfigMap.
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
                                optional:
                                  description: Optional leaves the variable unset
                                    if the object or key is missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef is a key of a Secret.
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
                                optional:
                                  description: Optional leaves the variable unset
                                    if the object or key is missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of configMapKeyRef and secretKeyRef
                            rule: has(self.configMapKeyRef) != has(self.secretKeyRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or valueFrom, not both
                        rule: '!(has(self.value) && has(self.valueFrom))'
                    maxItems: 200
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  envFrom:
                    description: EnvFrom sets environment variables from whole Secrets
                      and ConfigMaps. Later entries win.
                    items:
                      description: EnvFromSource turns each key of a Secret or ConfigMap
                        into an environment variable.
                      properties:
                        configMapRef:
                          description: ConfigMapRef is a ConfigMap.
                          properties:
                            name:
                              description: Name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            optional:
                              description: Optional sets nothing if the object is
                                missing.
                              type: boolean
                          required:
                          - name
                          type: object
                        prefix:
                          description: Prefix is put before each key.
                          maxLength: 253
                          pattern: ^[!-<>-~]*$
                          type: string
                        secretRef:
                          description: SecretRef is a Secret.
                          properties:
                            name:
                              description: Name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            optional:
                              description: Optional sets nothing if the object is
                                missing.
                              type: boolean
                          required:
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of configMapRef and secretRef
                        rule: has(self.configMapRef) != has(self.secretRef)
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                  ephemeralVars:
                    description: |-
                      EphemeralVars are given to the engine as TF_VAR_<name> and stored nowhere. The module must declare
                      each with `ephemeral = true`. A changed value is delivered to every write-only attribute that it feeds.
                    items:
                      description: EphemeralVar is an input variable whose value is
                        never stored.
                      properties:
                        name:
                          description: Name of a variable that the root module declares
                            with `ephemeral = true`.
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*$
                          type: string
                        secretKeyRef:
                          description: 'SecretKeyRef is one key of a Secret: text,
                            or JSON if the variable has a list, set, map, tuple or
                            object type.'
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
                        secretRef:
                          description: SecretRef is a whole Secret, as a map of strings.
                          properties:
                            name:
                              description: Name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                        serviceAccountToken:
                          description: |-
                            ServiceAccountToken is a token of the runner's ServiceAccount, minted for the run and void once its pod
                            is gone. It differs on each run and bumps nothing.
                          properties:
                            audience:
                              description: Audience is the service that the token
                                is for, such as vault.
                              maxLength: 1024
                              minLength: 1
                              type: string
                          required:
                          - audience
                          type: object
                        versionVariable:
                          description: |-
                            VersionVariable names an ordinary root variable that receives this input's version (1, 2, 3, …).
                            The module then passes it to its companions itself, and Silken rewrites nothing for this input.
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of secretKeyRef, secretRef and serviceAccountToken
                        rule: '[has(self.secretKeyRef), has(self.secretRef), has(self.serviceAccountToken)].exists_one(x,
                          x)'
                      - message: a serviceAccountToken has no version
                        rule: '!(has(self.serviceAccountToken) && has(self.versionVariable))'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  ignoreSinks:
                    description: |-
                      IgnoreSinks are resources whose write-only attributes are meant to be set once. They are never bumped
                      and keep their old value after a rotation. Listing one that has been bumped sets its companion back, which
                      writes it one last time. Addresses have no instance keys: module.db.aws_db_instance.this.
                    items:
                      maxLength: 1024
                      pattern: ^[^.\[\]\s]+(\.[^.\[\]\s]+)+$
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: set
                  providers:
                    description: Providers says where providers are installed from.
                      The default is the operator's.
                    properties:
                      direct:
                        description: Direct also searches each provider's own registry.
                        type: boolean
                      mirrors:
                        description: Mirrors are all searched for each provider.
                        items:
                          description: ProviderMirror is a network mirror or a directory.
                          properties:
                            path:
                              description: Path of a directory in the runner image
                                or in one of runner.volumes.
                              maxLength: 1024
                              pattern: ^/\S*$
                              type: string
                            url:
                              description: URL of a network mirror.
                              maxLength: 2048
                              pattern: ^https://[^/@\s]+(/\S*)?$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of url and path
                            rule: has(self.url) != has(self.path)
                        maxItems: 10
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: set mirrors or direct
                      rule: has(self.mirrors) || (has(self.direct) && self.direct)
                  recordStore:
                    description: |-
                      RecordStore says where the record of versions is kept. The default is s3 beside S3 state, and kubernetes otherwise.
                      A change carries the record over.
                    properties:
                      kubernetes:
                        description: Kubernetes keeps the record in a ConfigMap in
                          the Workspace's namespace.
                        type: object
                      s3:
                        description: S3 keeps the record in the state's bucket, at
                          [<keyPrefix>/]<state key>.silken.json.
                        properties:
                          keyPrefix:
                            description: KeyPrefix is put before the record's key.
                              Its first segment may not be tofu-receipts.
                            maxLength: 200
                            pattern: ^/?[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*){0,7}/?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'the first segment tofu-receipts is kept for
                                your own receipts of effects: choose another prefix'
                              rule: '!self.matches(''^/?tofu-receipts(/|$)'')'
                        type: object
                      ssm:
                        description: SSM keeps the record in Parameter Store, under
                          /<keyPrefix>/<namespace>/.
                        properties:
                          keyPrefix:
                            description: KeyPrefix begins the parameters' names. The
                              default is silken. Its first segment may not be tofu-receipts.
                            maxLength: 200
                            pattern: ^/?[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*){0,7}/?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'the first segment tofu-receipts is kept for
                                your own receipts of effects: choose another prefix'
                              rule: '!self.matches(''^/?tofu-receipts(/|$)'')'
                          region:
                            description: Region of the parameters. The default is
                              the state's region.
                            maxLength: 64
                            pattern: ^[A-Za-z0-9_-]+$
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of s3, ssm and kubernetes
                      rule: '[has(self.s3), has(self.ssm), has(self.kubernetes)].exists_one(x,
                        x)'
                  rotationApproval:
                    description: |-
                      RotationApproval is Auto or Manual, for plans that deliver a new value.
                      The default is Manual if approval is Manual or Never, and otherwise Auto.
                    enum:
                    - Auto
                    - NonDestructive
                    - Manual
                    - Never
                    type: string
                    x-kubernetes-validations:
                    - message: must be Auto or Manual
                      rule: self in ['Auto', 'Manual']
                  runner:
                    description: Runner adjusts the runner pod.
                    properties:
                      affinity:
                        description: Affinity is the pod's affinity.
                        properties:
                          nodeAffinity:
                            description: Describes node affinity scheduling rules
                              for the pod.
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: |-
                                  The scheduler will prefer to schedule pods to nodes that satisfy
                                  the affinity expressions specified by this field, but it may choose
                                  a node that violates one or more of the expressions. The node that is
                                  most preferred is the one with the greatest sum of weights, i.e.
                                  for each node that meets all of the scheduling requirements (resource
                                  request, requiredDuringScheduling affinity expressions, etc.),
                                  compute a sum by iterating through the elements of this field and adding
                                  "weight" to the sum if the node matches the corresponding matchExpressions; the
                                  node(s) with the highest sum are the most preferred.
                                items:
                                  description: |-
                                    An empty preferred scheduling term matches all objects with implicit weight 0
                                    (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                                  properties:
                                    preference:
                                      description: A node selector term, associated
                                        with the corresponding weight.
                                      properties:
                                        matchExpressions:
                                          description: A list of node selector requirements
                                            by node's labels.
                                          items:
                                            description: |-
                                              A node selector requirement is a selector that contains values, a key, and an operator
                                              that relates the key and values.
                                            properties:
                                              key:
                                                description: The label key that the
                                                  selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  Represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                type: string
                                              values:
                                                description: |-
                                                  An array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. If the operator is Gt or Lt, the values
                                                  array must have a single element, which will be interpreted as an integer.
                                                  This array is replaced during a strategic merge patch.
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
                                        matchFields:
                                          description: A list of node selector requirements
                                            by node's fields.
                                          items:
                                            description: |-
                                              A node selector requirement is a selector that contains values, a key, and an operator
                                              that relates the key and values.
                                            properties:
                                              key:
                                                description: The label key that the
                                                  selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  Represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                type: string
                                              values:
                                                description: |-
                                                  An array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. If the operator is Gt or Lt, the values
                                                  array must have a single element, which will be interpreted as an integer.
                                                  This array is replaced during a strategic merge patch.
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
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    weight:
                                      description: Weight associated with matching
                                        the corresponding nodeSelectorTerm, in the
                                        range 1-100.
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: |-
                                  If the affinity requirements specified by this field are not met at
                                  scheduling time, the pod will not be scheduled onto the node.
                                  If the affinity requirements specified by this field cease to be met
                                  at some point during pod execution (e.g. due to an update), the system
                                  may or may not try to eventually evict the pod from its node.
                                properties:
                                  nodeSelectorTerms:
                                    description: Required. A list of node selector
                                      terms. The terms are ORed.
                                    items:
                                      description: |-
                                        A null or empty node selector term matches no objects. The requirements of
                                        them are ANDed.
                                        The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                      properties:
                                        matchExpressions:
                                          description: A list of node selector requirements
                                            by node's labels.
                                          items:
                                            description: |-
                                              A node selector requirement is a selector that contains values, a key, and an operator
                                              that relates the key and values.
                                            properties:
                                              key:
                                                description: The label key that the
                                                  selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  Represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                type: string
                                              values:
                                                description: |-
                                                  An array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. If the operator is Gt or Lt, the values
                                                  array must have a single element, which will be interpreted as an integer.
                                                  This array is replaced during a strategic merge patch.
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
                                        matchFields:
                                          description: A list of node selector requirements
                                            by node's fields.
                                          items:
                                            description: |-
                                              A node selector requirement is a selector that contains values, a key, and an operator
                                              that relates the key and values.
                                            properties:
                                              key:
                                                description: The label key that the
                                                  selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  Represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                type: string
                                              values:
                                                description: |-
                                                  An array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. If the operator is Gt or Lt, the values
                                                  array must have a single element, which will be interpreted as an integer.
                                                  This array is replaced during a strategic merge patch.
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
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - nodeSelectorTerms
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          podAffinity:
                            description: Describes pod affinity scheduling rules (e.g.
                              co-locate this pod in the same node, zone, etc. as some
                              other pod(s)).
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: |-
                                  The scheduler will prefer to schedule pods to nodes that satisfy
                                  the affinity expressions specified by this field, but it may choose
                                  a node that violates one or more of the expressions. The node that is
                                  most preferred is the one with the greatest sum of weights, i.e.
                                  for each node that meets all of the scheduling requirements (resource
                                  request, requiredDuringScheduling affinity expressions, etc.),
                                  compute a sum by iterating through the elements of this field and adding
                                  "weight" to the sum if the node has pods which matches the corresponding podAffinityTerm; the
                                  node(s) with the highest sum are the most preferred.
                                items:
                                  description: The weights of all of the matched WeightedPodAffinityTerm
                                    fields are added per-node to find the most preferred
                                    node(s)
                                  properties:
                                    podAffinityTerm:
                                      description: Required. A pod affinity term,
                                        associated with the corresponding weight.
                                      properties:
                                        labelSelector:
                                          description: |-
                                            A label query over a set of resources, in this case pods.
                                            If it's null, this PodAffinityTerm matches with no Pods.
                                          properties:
                                            matchExpressions:
                                              description: matchExpressions is a list
                                                of label selector requirements. The
                                                requirements are ANDed.
                                              items:
                                                description: |-
                                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                                  relates the key and values.
                                                properties:
                                                  key:
                                                    description: key is the label
                                                      key that the selector applies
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
                                        matchLabelKeys:
                                          description: |-
                                            MatchLabelKeys is a set of pod label keys to select which pods will
                                            be taken into consideration. The keys are used to lookup values from the
                                            incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                            to select the group of existing pods which pods will be taken into consideration
                                            for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                            pod labels will be ignored. The default value is empty.
                                            The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                            Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          description: |-
                                            MismatchLabelKeys is a set of pod label keys to select which pods will
                                            be taken into consideration. The keys are used to lookup values from the
                                            incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                            to select the group of existing pods which pods will be taken into consideration
                                            for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                            pod labels will be ignored. The default value is empty.
                                            The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                            Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
                                          description: |-
                                            A label query over the set of namespaces that the term applies to.
                                            The term is applied to the union of the namespaces selected by this field
                                            and the ones listed in the namespaces field.
                                            null selector and null or empty namespaces list means "this pod's namespace".
                                            An empty selector ({}) matches all namespaces.
                                          properties:
                                            matchExpressions:
                                              description: matchExpressions is a list
                                                of label selector requirements. The
                                                requirements are ANDed.
                                              items:
                                                description: |-
                                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                                  relates the key and values.
                                                properties:
                                                  key:
                                                    description: key is the label
                                                      key that the selector applies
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
                                        namespaces:
                                          description: |-
                                            namespaces specifies a static list of namespace names that the term applies to.
                                            The term is applied to the union of the namespaces listed in this field
                                            and the ones selected by namespaceSelector.
                                            null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          description: |-
                                            This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                            the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                            whose value of the label with key topologyKey matches that of any node on which any of the
                                            selected pods is running.
                                            Empty topologyKey is not allowed.
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      description: |-
                                        weight associated with matching the corresponding podAffinityTerm,
                                        in the range 1-100.
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: |-
                                  If the affinity requirements specified by this field are not met at
                                  scheduling time, the pod will not be scheduled onto the node.
                                  If the affinity requirements specified by this field cease to be met
                                  at some point during pod execution (e.g. due to a pod label update), the
                                  system may or may not try to eventually evict the pod from its node.
                                  When there are multiple elements, the lists of nodes corresponding to each
                                  podAffinityTerm are intersected, i.e. all terms must be satisfied.
                                items:
                                  description: |-
                                    Defines a set of pods (namely those matching the labelSelector
                                    relative to the given namespace(s)) that this pod should be
                                    co-located (affinity) or not co-located (anti-affinity) with,
                                    where co-located is defined as running on a node whose value of
                                    the label with key <topologyKey> matches that of any node on which
                                    a pod of the set of pods is running
                                  properties:
                                    labelSelector:
                                      description: |-
                                        A label query over a set of resources, in this case pods.
                                        If it's null, this PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    matchLabelKeys:
                                      description: |-
                                        MatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                        Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      description: |-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                        Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      description: |-
                                        A label query over the set of namespaces that the term applies to.
                                        The term is applied to the union of the namespaces selected by this field
                                        and the ones listed in the namespaces field.
                                        null selector and null or empty namespaces list means "this pod's namespace".
                                        An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    namespaces:
                                      description: |-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field
                                        and the ones selected by namespaceSelector.
                                        null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      description: |-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                        the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                        whose value of the label with key topologyKey matches that of any node on which any of the
                                        selected pods is running.
                                        Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          podAntiAffinity:
                            description: Describes pod anti-affinity scheduling rules
                              (e.g. avoid putting this pod in the same node, zone,
                              etc. as some other pod(s)).
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: |-
                                  The scheduler will prefer to schedule pods to nodes that satisfy
                                  the anti-affinity expressions specified by this field, but it may choose
                                  a node that violates one or more of the expressions. The node that is
                                  most preferred is the one with the greatest sum of weights, i.e.
                                  for each node that meets all of the scheduling requirements (resource
                                  request, requiredDuringScheduling anti-affinity expressions, etc.),
                                  compute a sum by iterating through the elements of this field and subtracting
                                  "weight" from the sum if the node has pods which matches the corresponding podAffinityTerm; the
                                  node(s) with the highest sum are the most preferred.
                                items:
                                  description: The weights of all of the matched WeightedPodAffinityTerm
                                    fields are added per-node to find the most preferred
                                    node(s)
                                  properties:
                                    podAffinityTerm:
                                      description: Required. A pod affinity term,
                                        associated with the corresponding weight.
                                      properties:
                                        labelSelector:
                                          description: |-
                                            A label query over a set of resources, in this case pods.
                                            If it's null, this PodAffinityTerm matches with no Pods.
                                          properties:
                                            matchExpressions:
                                              description: matchExpressions is a list
                                                of label selector requirements. The
                                                requirements are ANDed.
                                              items:
                                                description: |-
                                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                                  relates the key and values.
                                                properties:
                                                  key:
                                                    description: key is the label
                                                      key that the selector applies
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
                                        matchLabelKeys:
                                          description: |-
                                            MatchLabelKeys is a set of pod label keys to select which pods will
                                            be taken into consideration. The keys are used to lookup values from the
                                            incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                            to select the group of existing pods which pods will be taken into consideration
                                            for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                            pod labels will be ignored. The default value is empty.
                                            The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                            Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          description: |-
                                            MismatchLabelKeys is a set of pod label keys to select which pods will
                                            be taken into consideration. The keys are used to lookup values from the
                                            incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                            to select the group of existing pods which pods will be taken into consideration
                                            for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                            pod labels will be ignored. The default value is empty.
                                            The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                            Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
                                          description: |-
                                            A label query over the set of namespaces that the term applies to.
                                            The term is applied to the union of the namespaces selected by this field
                                            and the ones listed in the namespaces field.
                                            null selector and null or empty namespaces list means "this pod's namespace".
                                            An empty selector ({}) matches all namespaces.
                                          properties:
                                            matchExpressions:
                                              description: matchExpressions is a list
                                                of label selector requirements. The
                                                requirements are ANDed.
                                              items:
                                                description: |-
                                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                                  relates the key and values.
                                                properties:
                                                  key:
                                                    description: key is the label
                                                      key that the selector applies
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
                                        namespaces:
                                          description: |-
                                            namespaces specifies a static list of namespace names that the term applies to.
                                            The term is applied to the union of the namespaces listed in this field
                                            and the ones selected by namespaceSelector.
                                            null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          description: |-
                                            This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                            the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                            whose value of the label with key topologyKey matches that of any node on which any of the
                                            selected pods is running.
                                            Empty topologyKey is not allowed.
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      description: |-
                                        weight associated with matching the corresponding podAffinityTerm,
                                        in the range 1-100.
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: |-
                                  If the anti-affinity requirements specified by this field are not met at
                                  scheduling time, the pod will not be scheduled onto the node.
                                  If the anti-affinity requirements specified by this field cease to be met
                                  at some point during pod execution (e.g. due to a pod label update), the
                                  system may or may not try to eventually evict the pod from its node.
                                  When there are multiple elements, the lists of nodes corresponding to each
                                  podAffinityTerm are intersected, i.e. all terms must be satisfied.
                                items:
                                  description: |-
                                    Defines a set of pods (namely those matching the labelSelector
                                    relative to the given namespace(s)) that this pod should be
                                    co-located (affinity) or not co-located (anti-affinity) with,
                                    where co-located is defined as running on a node whose value of
                                    the label with key <topologyKey> matches that of any node on which
                                    a pod of the set of pods is running
                                  properties:
                                    labelSelector:
                                      description: |-
                                        A label query over a set of resources, in this case pods.
                                        If it's null, this PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    matchLabelKeys:
                                      description: |-
                                        MatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                        Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      description: |-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                        Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      description: |-
                                        A label query over the set of namespaces that the term applies to.
                                        The term is applied to the union of the namespaces selected by this field
                                        and the ones listed in the namespaces field.
                                        null selector and null or empty namespaces list means "this pod's namespace".
                                        An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    namespaces:
                                      description: |-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field
                                        and the ones selected by namespaceSelector.
                                        null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      description: |-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                        the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                        whose value of the label with key topologyKey matches that of any node on which any of the
                                        selected pods is running.
                                        Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: a weight is from 1 to 100
                          rule: '!has(self.nodeAffinity) || !has(self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution)
                            || self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                            t.weight >= 1 && t.weight <= 100)'
                        - message: a weight is from 1 to 100
                          rule: '!has(self.podAffinity) || !has(self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution)
                            || self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                            t.weight >= 1 && t.weight <= 100)'
                        - message: a weight is from 1 to 100
                          rule: '!has(self.podAntiAffinity) || !has(self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution)
                            || self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                            t.weight >= 1 && t.weight <= 100)'
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are put on the pod.
                        maxProperties: 50
                        type: object
                      fastStart:
                        description: |-
                          FastStart serves the engine a kept schema that is cut down to the module's types, and providers that were
                          started ahead. With false, the engine starts each provider and reads its whole schema. The default is true.
                        type: boolean
                      image:
                        description: Image replaces the operator's runner image. Its
                          PATH must hold git, and silken of the operator's own release.
                        maxLength: 1024
                        pattern: ^\S*$
                        type: string
                      imagePullSecrets:
                        description: ImagePullSecrets are Secrets for pulling the
                          image.
                        items:
                          description: LocalReference names an object in the same
                            namespace.
                          properties:
                            name:
                              description: Name of the object.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                      keepWarm:
                        description: |-
                          KeepWarm is how long a pod waits for the Workspace's next Run, or with a plan that needs approval.
                          After that it ends, and an approval starts a Run that plans again. The default is 2m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration, such as 2m
                          rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                            || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$')
                            && duration(self) >= duration('0s'))
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the pod, beside Silken's own.
                        maxProperties: 50
                        type: object
                        x-kubernetes-validations:
                        - message: app.kubernetes.io/managed-by and labels beginning
                            with silken.dev/ are Silken's own
                          rule: self.all(k, !k.startsWith('silken.dev/') && k != 'app.kubernetes.io/managed-by')
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector lists labels that the node must
                          have.
                        maxProperties: 50
                        type: object
                      parallelism:
                        description: Parallelism limits how many resources the engine
                          works on at once. The engine's default is 10.
                        format: int32
                        maximum: 1000
                        minimum: 1
                        type: integer
                      priorityClassName:
                        description: PriorityClassName is the pod's PriorityClass.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                        type: string
                      resources:
                        description: Resources replace the operator's default requests
                          and limits.
                        properties:
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: Limits are what the container may not exceed.
                            maxProperties: 8
                            type: object
                            x-kubernetes-validations:
                            - message: must be quantities, such as 500m or 1Gi
                              rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: Requests are what the scheduler reserves.
                            maxProperties: 8
                            type: object
                            x-kubernetes-validations:
                            - message: must be quantities, such as 500m or 1Gi
                              rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                        type: object
                      runAsUser:
                        description: RunAsUser is the pod's user and group. The default
                          is 65532 or, in a cluster that refuses that, the cluster's
                          choice.
                        format: int64
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      tolerations:
                        description: Tolerations are the pod's tolerations.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                      volumeMounts:
                        description: VolumeMounts say where the volumes appear.
                        items:
                          description: VolumeMount puts a volume at a path.
                          properties:
                            mountPath:
                              description: |-
                                MountPath is an absolute path. It may not be at, in or above /tmp, /var/lib/silken, /var/run/silken,
                                /var/run/secrets/kubernetes.io or /usr/local/bin/silken.
                              maxLength: 255
                              type: string
                              x-kubernetes-validations:
                              - message: must be an absolute path with no empty, .
                                  or .. segment
                                rule: self.matches('^(/[^/]+)+$') && !self.matches('/[.][.]?(/|$)')
                              - message: 'clashes with a path of the runner''s own:
                                  choose another, such as one under /mnt'
                                rule: '!self.matches(''^/(tmp|var/lib/silken|(var/)?run/(silken|secrets/kubernetes[.]io)|usr/local/bin/silken)(/|$)|^/(var(/lib)?|(var/)?run(/secrets)?|usr(/local(/bin)?)?)$'')'
                            name:
                              description: Name of one of volumes.
                              maxLength: 63
                              type: string
                            readOnly:
                              description: ReadOnly makes an emptyDir read-only, as
                                every other volume is.
                              type: boolean
                            subPath:
                              description: SubPath is the part of the volume to mount.
                                The default is all of it.
                              maxLength: 255
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        maxItems: 20
                        type: array
                        x-kubernetes-list-map-keys:
                        - mountPath
                        x-kubernetes-list-type: map
                      volumes:
                        description: |-
                          Volumes are added to the pod. Setting them replaces the default volumeMounts too.
                          Their contents are not inputs: a change starts no run, and nothing in them is redacted.
                        items:
                          description: Volume is a pod's volume. Only an emptyDir
                            can be written to, so that no run can leave anything for
                            another.
                          properties:
                            configMap:
                              description: ConfigMap holds a ConfigMap's keys as files.
                              properties:
                                defaultMode:
                                  description: DefaultMode is the files' permissions.
                                    The default is 0644.
                                  format: int32
                                  maximum: 511
                                  minimum: 0
                                  type: integer
                                items:
                                  description: Items selects keys and gives them paths.
                                    The default is every key, under its own name.
                                  items:
                                    description: KeyToPath puts one key in one file.
                                    properties:
                                      key:
                                        description: Key of the object.
                                        type: string
                                      mode:
                                        description: Mode is the file's permissions,
                                          in place of defaultMode.
                                        format: int32
                                        maximum: 511
                                        minimum: 0
                                        type: integer
                                      path:
                                        description: Path of the file within the volume.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  description: Name of the object.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                optional:
                                  description: Optional lets the pod start if the
                                    object or a key is missing.
                                  type: boolean
                              required:
                              - name
                              type: object
                            csi:
                              description: CSI is an inline volume of a CSI driver.
                                It is always read-only.
                              properties:
                                driver:
                                  description: |-
                                    driver is the name of the CSI driver that handles this volume.
                                    Consult with your admin for the correct name as registered in the cluster.
                                  type: string
                                fsType:
                                  description: |-
                                    fsType to mount. Ex. "ext4", "xfs", "ntfs".
                                    If not provided, the empty value is passed to the associated CSI driver
                                    which will determine the default filesystem to apply.
                                  type: string
                                nodePublishSecretRef:
                                  description: |-
                                    nodePublishSecretRef is a reference to the secret object containing
                                    sensitive information to pass to the CSI driver to complete the CSI
                                    NodePublishVolume and NodeUnpublishVolume calls.
                                    This field is optional, and  may be empty if no secret is required. If the
                                    secret object contains more than one secret, all secret references are passed.
                                  properties:
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  description: |-
                                    readOnly specifies a read-only configuration for the volume.
                                    Defaults to false (read/write).
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    volumeAttributes stores driver-specific properties that are passed to the CSI
                                    driver. Consult your driver's documentation for supported values.
                                  type: object
                              required:
                              - driver
                              type: object
                            emptyDir:
                              description: EmptyDir is scratch space that goes with
                                the pod.
                              properties:
                                medium:
                                  description: Medium is Memory, or left out for the
                                    node's disk.
                                  enum:
                                  - ""
                                  - Memory
                                  type: string
                                sizeLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: SizeLimit is how much it may hold.
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                              type: object
                              x-kubernetes-validations:
                              - message: sizeLimit must be a quantity, such as 1Gi
                                rule: '!has(self.sizeLimit) || type(self.sizeLimit)
                                  == int || isQuantity(self.sizeLimit)'
                            image:
                              description: Image holds the files of a container image.
                              properties:
                                pullPolicy:
                                  description: |-
                                    Policy for pulling OCI objects. Possible values are:
                                    Always: the kubelet always attempts to pull the reference. Container creation will fail If the pull fails.
                                    Never: the kubelet never pulls the reference and only uses a local image or artifact. Container creation will fail if the reference isn't present.
                                    IfNotPresent: the kubelet pulls if the reference isn't already present on disk. Container creation will fail if the reference isn't present and the pull fails.
                                    Defaults to Always if :latest tag is specified, or IfNotPresent otherwise.
                                  type: string
                                reference:
                                  description: |-
                                    Required: Image or artifact reference to be used.
                                    Behaves in the same way as pod.spec.containers[*].image.
                                    Pull secrets will be assembled in the same way as for the container image by looking up node credentials, SA image pull secrets, and pod spec image pull secrets.
                                    More info: https://kubernetes.io/docs/concepts/containers/images
                                    This field is optional to allow higher level config management to default or override
                                    container images in workload controllers like Deployments and StatefulSets.
                                  type: string
                              type: object
                            name:
                              description: Name of the volume.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: disk, memory, tokens and kube-api-access-*
                                  name the runner's own volumes
                                rule: '!self.matches(''^(disk|memory|tokens|kube-api-access-.*)$'')'
                            persistentVolumeClaim:
                              description: PersistentVolumeClaim is a claim in the
                                same namespace. It is always read-only.
                              properties:
                                claimName:
                                  description: |-
                                    claimName is the name of a PersistentVolumeClaim in the same namespace as the pod using this volume.
                                    More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims
                                  type: string
                                readOnly:
                                  description: |-
                                    readOnly Will force the ReadOnly setting in VolumeMounts.
                                    Default false.
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            projected:
                              description: Projected holds tokens of the pod's ServiceAccount
                                as files.
                              properties:
                                sources:
                                  description: Sources are the tokens.
                                  items:
                                    description: Projection is one file of a projected
                                      volume.
                                    properties:
                                      serviceAccountToken:
                                        description: ServiceAccountToken is a token
                                          that is void once the pod is gone.
                                        properties:
                                          audience:
                                            description: |-
                                              audience is the intended audience of the token. A recipient of a token
                                              must identify itself with an identifier specified in the audience of the
                                              token, and otherwise should reject the token. The audience defaults to the
                                              identifier of the apiserver.
                                            type: string
                                          expirationSeconds:
                                            description: |-
                                              expirationSeconds is the requested duration of validity of the service
                                              account token. As the token approaches expiration, the kubelet volume
                                              plugin will proactively rotate the service account token. The kubelet will
                                              start trying to rotate the token if the token is older than 80 percent of
                                              its time to live or if the token is older than 24 hours.Defaults to 1 hour
                                              and must be at least 10 minutes.
                                            format: int64
                                            type: integer
                                          path:
                                            description: |-
                                              path is the path relative to the mount point of the file to project the
                                              token into.
                                            type: string
                                          user:
                                            description: |-
                                              user is Optional: The owner UID of the created file.
                                              If specified, the item-level user field takes precedence over defaultUser.
                                              (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                    required:
                                    - serviceAccountToken
                                    type: object
                                  maxItems: 10
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - sources
                              type: object
                            secret:
                              description: Secret holds a Secret's keys as files.
                              properties:
                                defaultMode:
                                  description: DefaultMode is the files' permissions.
                                    The default is 0644.
                                  format: int32
                                  maximum: 511
                                  minimum: 0
                                  type: integer
                                items:
                                  description: Items selects keys and gives them paths.
                                    The default is every key, under its own name.
                                  items:
                                    description: KeyToPath puts one key in one file.
                                    properties:
                                      key:
                                        description: Key of the object.
                                        type: string
                                      mode:
                                        description: Mode is the file's permissions,
                                          in place of defaultMode.
                                        format: int32
                                        maximum: 511
                                        minimum: 0
                                        type: integer
                                      path:
                                        description: Path of the file within the volume.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  description: Optional lets the pod start if the
                                    object or a key is missing.
                                  type: boolean
                                secretName:
                                  description: SecretName names the Secret.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - secretName
                              type: object
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of emptyDir, configMap, secret,
                              projected, csi, image and persistentVolumeClaim
                            rule: '[has(self.emptyDir), has(self.configMap), has(self.secret),
                              has(self.projected), has(self.csi), has(self.image),
                              has(self.persistentVolumeClaim)].exists_one(x, x)'
                        maxItems: 20
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                    x-kubernetes-validations:
                    - message: each of volumeMounts must name one of volumes
                      rule: '!has(self.volumeMounts) || self.volumeMounts.all(m, has(self.volumes)
                        && self.volumes.exists(v, v.name == m.name))'
                  serviceAccountName:
                    description: |-
                      ServiceAccountName is the identity of the runner pod, for IRSA and the like.
                      The default is a ServiceAccount that Silken makes for this Workspace, silken-<name>.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    type: string
                  source:
                    description: Source is where the module comes from.
                    properties:
                      configMapRef:
                        description: ConfigMapRef is a ConfigMap whose keys are the
                          module's files.
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      fluxRef:
                        description: FluxRef is a Flux source whose artifact holds
                          the module.
                        properties:
                          kind:
                            description: Kind of the source.
                            enum:
                            - GitRepository
                            - OCIRepository
                            - Bucket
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
                      git:
                        description: Git is a repository that holds the module.
                        properties:
                          lfs:
                            description: LFS fetches the files that are kept in Git
                              LFS. Without it, the module sees their pointers.
                            type: boolean
                          recurseSubmodules:
                            description: |-
                              RecurseSubmodules fetches submodules too, each at the commit that is recorded for it.
                              Those on the repository's host are reached as it is, with its credentials.
                            type: boolean
                          ref:
                            description: Ref is a branch, a tag or a full commit hash.
                              The default is the repository's default branch.
                            maxLength: 255
                            pattern: ^([^-\s]\S*)?$
                            type: string
                          secretRef:
                            description: |-
                              SecretRef names a Secret with credentials: username and password, or bearerToken, and optionally ca.crt
                              for HTTPS; identity and known_hosts for SSH; githubAppID, githubAppPrivateKey, githubAppInstallationID or
                              githubAppInstallationOwner, and optionally githubAppBaseURL for a GitHub App.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          url:
                            description: 'URL of the repository: https://, http://,
                              ssh://, git:// or user@host:path.'
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an https://, http://, ssh://, git://
                                or user@host:path URL
                              rule: self.matches('^((https?|ssh|git)://[^-/]|[A-Za-z0-9_][A-Za-z0-9._-]*@[A-Za-z0-9][A-Za-z0-9.-]*:)')
                            - message: 'must not hold a password: use secretRef'
                              rule: '!self.matches(''^[a-z]+://[^/@]*:[^/@]*@'')'
                        required:
                        - url
                        type: object
                      inline:
                        additionalProperties:
                          type: string
                        description: Inline holds the module's files, by relative
                          path.
                        maxProperties: 200
                        minProperties: 1
                        type: object
                      interval:
                        default: 1m
                        description: Interval is how often a branch, a tag or a Flux
                          source is looked up.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at least 1s, such as 1m
                          rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                            || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$')
                            && duration(self) >= duration('1s'))
                      oci:
                        description: OCI is an artifact that holds the module.
                        properties:
                          insecure:
                            description: Insecure uses plain HTTP.
                            type: boolean
                          ref:
                            description: 'Ref is a tag or a sha256: digest. The default
                              is latest.'
                            pattern: ^([A-Za-z0-9_][A-Za-z0-9._-]{0,127}|sha256:[0-9a-f]{64})$
                            type: string
                          secretRef:
                            description: SecretRef names a Secret with .dockerconfigjson,
                              or username and password, and optionally ca.crt.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          url:
                            description: 'URL of the repository, with no tag: oci://host/path.'
                            maxLength: 1024
                            pattern: ^oci://[A-Za-z0-9][A-Za-z0-9.:\[\]-]*(/[a-z0-9][a-z0-9._-]*)+$
                            type: string
                        required:
                        - url
                        type: object
                      path:
                        description: Path is the root module's directory within the
                          source. The default is the top.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be a relative path with no ..
                          rule: '!self.startsWith(''/'') && !self.matches(''(^|/)[.][.](/|$)'')'
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of git, oci, inline, configMapRef and
                        fluxRef
                      rule: '[has(self.git), has(self.oci), has(self.inline), has(self.configMapRef),
                        has(self.fluxRef)].exists_one(x, x)'
                  state:
                    description: State says where state is kept. It may be left out
                      if the operator has a default bucket.
                    properties:
                      encryption:
                        description: Encryption encrypts state and plans with OpenTofu's
                          own mechanism.
                        properties:
                          awsKMS:
                            description: AWSKMS is a KMS key that wraps the data key.
                            properties:
                              keyID:
                                description: KeyID is the key's ID, ARN or alias.
                                maxLength: 2048
                                minLength: 1
                                type: string
                              region:
                                description: Region of the key. The default is the
                                  state's region.
                                maxLength: 64
                                pattern: ^[A-Za-z0-9_-]+$
                                type: string
                            required:
                            - keyID
                            type: object
                          previous:
                            description: |-
                              Previous is a key that state may still be encrypted with. Beside a new key it changes the key;
                              alone it turns encryption off. Remove it once the Workspace is Ready.
                            properties:
                              awsKMS:
                                description: AWSKMS is a KMS key that wraps the data
                                  key.
                                properties:
                                  keyID:
                                    description: KeyID is the key's ID, ARN or alias.
                                    maxLength: 2048
                                    minLength: 1
                                    type: string
                                  region:
                                    description: Region of the key. The default is
                                      the state's region.
                                    maxLength: 64
                                    pattern: ^[A-Za-z0-9_-]+$
                                    type: string
                                required:
                                - keyID
                                type: object
                              secretKeyRef:
                                description: |-
                                  SecretKeyRef holds a passphrase of at least 16 characters or, for speed,
                                  a random key such as `openssl rand -hex 32` prints.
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
                            type: object
                            x-kubernetes-validations:
                            - message: set secretKeyRef or awsKMS
                              rule: has(self.secretKeyRef) || has(self.awsKMS)
                            - message: set secretKeyRef or awsKMS, not both
                              rule: '!(has(self.secretKeyRef) && has(self.awsKMS))'
                          secretKeyRef:
                            description: |-
                              SecretKeyRef holds a passphrase of at least 16 characters or, for speed,
                              a random key such as `openssl rand -hex 32` prints.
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
                        type: object
                        x-kubernetes-validations:
                        - message: set secretKeyRef, awsKMS or previous
                          rule: has(self.secretKeyRef) || has(self.awsKMS) || has(self.previous)
                        - message: set secretKeyRef or awsKMS, not both
                          rule: '!(has(self.secretKeyRef) && has(self.awsKMS))'
                      fromModule:
                        description: FromModule uses the module's own backend block,
                          which must be a remote one.
                        properties:
                          config:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: |-
                              Config completes the backend block, as -backend-config does. It is stored in the working directory
                              and in plans, so give credentials through env.
                            maxProperties: 50
                            type: object
                        type: object
                      movedFrom:
                        description: |-
                          MovedFrom moves the state here from where it was, on the same store and with the same credentials.
                          Without it, a change of bucket or key is refused. Remove it once the Workspace is Ready.
                        properties:
                          bucket:
                            description: Bucket that held the state. The default is
                              the one that holds it now.
                            pattern: ^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$
                            type: string
                          key:
                            description: Key that the state object had.
                            maxLength: 700
                            minLength: 1
                            type: string
                        required:
                        - key
                        type: object
                      s3:
                        description: S3 keeps state in a bucket, locked with a lock
                          file. It replaces any backend that the module declares.
                        properties:
                          assumeRole:
                            description: AssumeRole is a role to assume for state
                              and the record.
                            properties:
                              externalID:
                                description: ExternalID is passed to STS if the role's
                                  trust policy asks for one.
                                maxLength: 1224
                                minLength: 2
                                pattern: ^[\w+=,.@:/-]+$
                                type: string
                              roleARN:
                                description: RoleARN is the role's ARN.
                                maxLength: 2048
                                pattern: ^arn:[a-z-]+:iam::[0-9]{12}:role/\S+$
                                type: string
                            required:
                            - roleARN
                            type: object
                          bucket:
                            description: |-
                              Bucket holds the state. If it is left out or is the operator's default bucket,
                              the operator's settings for that bucket fill in for those left out here.
                            pattern: ^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$
                            type: string
                          encrypt:
                            description: Encrypt asks the store to encrypt each object
                              with its own key (SSE-S3), as some bucket policies require.
                            type: boolean
                          endpoint:
                            description: Endpoint is the URL of an S3-compatible store.
                            maxLength: 2048
                            pattern: ^https?://[^/@\s]+(/\S*)?$
                            type: string
                          key:
                            description: |-
                              Key of the state object. The default is <namespace>/<name>.tfstate.
                              In the operator's default bucket it must begin with <namespace>/.
                            maxLength: 700
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must have no empty, . or .. segment
                              rule: '!self.matches(''(^|/)[.]{0,2}(/|$)'')'
                            - message: must not end in .tflock or .silken.json or
                                .silken.tar.gz, which name what is kept beside a state
                              rule: '!self.endsWith(''.tflock'') && !self.endsWith(''.silken.json'')
                                && !self.endsWith(''.silken.tar.gz'')'
                          kmsKeyID:
                            description: KMSKeyID makes S3 encrypt the state, lock
                              and record objects with this KMS key (SSE-KMS).
                            maxLength: 2048
                            minLength: 1
                            type: string
                          lockTags:
                            additionalProperties:
                              description: TagValue is the value of an S3 object tag.
                              maxLength: 256
                              type: string
                            description: LockTags are put on the lock object, beside
                              the same two.
                            maxProperties: 8
                            type: object
                            x-kubernetes-validations:
                            - message: a tag key has 1 to 128 characters
                              rule: self.all(k, size(k) >= 1 && size(k) <= 128)
                            - message: 'tag keys beginning with silken.dev/ or aws:
                                are reserved'
                              rule: self.all(k, !k.startsWith('silken.dev/') && !k.startsWith('aws:'))
                            - message: 'in a tag, S3 allows only letters, digits,
                                spaces and _ . : / = + - @'
                              rule: self.all(k, k.matches(r'^[\pL\pZ\pN_.:/=+@-]*$')
                                && self[k].matches(r'^[\pL\pZ\pN_.:/=+@-]*$'))
                          region:
                            description: Region of the bucket. The default is AWS_REGION
                              in the run's environment.
                            maxLength: 64
                            pattern: ^[A-Za-z0-9_-]+$
                            type: string
                          secretRef:
                            description: |-
                              SecretRef names a Secret with credentials for state and the record alone: AWS_ACCESS_KEY_ID,
                              AWS_SECRET_ACCESS_KEY and optionally AWS_SESSION_TOKEN. The default is the run's environment.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          skipObjectTags:
                            description: |-
                              SkipObjectTags writes no tags and reads none, for a store that refuses them, such as Cloudflare R2.
                              Only the record then says whose the state is.
                            type: boolean
                          skipS3Checksum:
                            description: SkipS3Checksum sends no checksum headers,
                              for a store that refuses them.
                            type: boolean
                          stateTags:
                            additionalProperties:
                              description: TagValue is the value of an S3 object tag.
                              maxLength: 256
                              type: string
                            description: StateTags are put on the state object, beside
                              silken.dev/namespace and silken.dev/workspace.
                            maxProperties: 8
                            type: object
                            x-kubernetes-validations:
                            - message: a tag key has 1 to 128 characters
                              rule: self.all(k, size(k) >= 1 && size(k) <= 128)
                            - message: 'tag keys beginning with silken.dev/ or aws:
                                are reserved'
                              rule: self.all(k, !k.startsWith('silken.dev/') && !k.startsWith('aws:'))
                            - message: 'in a tag, S3 allows only letters, digits,
                                spaces and _ . : / = + - @'
                              rule: self.all(k, k.matches(r'^[\pL\pZ\pN_.:/=+@-]*$')
                                && self[k].matches(r'^[\pL\pZ\pN_.:/=+@-]*$'))
                          usePathStyle:
                            description: UsePathStyle puts the bucket in the URL's
                              path, as most compatible stores need.
                            type: boolean
                        type: object
                        x-kubernetes-validations:
                        - message: 'skipObjectTags leaves out stateTags and lockTags:
                            remove one or the other'
                          rule: '!(has(self.skipObjectTags) && self.skipObjectTags
                            && (has(self.stateTags) || has(self.lockTags)))'
                        - message: kmsKeyID encrypts, so encrypt cannot be false
                          rule: '!(has(self.encrypt) && !self.encrypt && has(self.kmsKeyID))'
                    type: object
                    x-kubernetes-validations:
                    - message: set s3 or fromModule, not both
                      rule: '!(has(self.s3) && has(self.fromModule))'
                    - message: movedFrom moves state within S3
                      rule: '!(has(self.movedFrom) && has(self.fromModule))'
                  strict:
                    description: Strict says what to do about secrets that the module
                      would put in state.
                    properties:
                      allow:
                        description: |-
                          Allow lists what Refuse lets through: a module, resource or instance address,
                          such an address with an attribute, or output.<name>.
                        items:
                          maxLength: 1024
                          minLength: 3
                          type: string
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: set
                      secrets:
                        default: Store
                        description: |-
                          Secrets is Store, to apply and list stored secrets in status.audit, or Refuse,
                          to apply no plan that would store one.
                        enum:
                        - Store
                        - Refuse
                        type: string
                    type: object
                  timeout:
                    default: 1h
                    description: Timeout bounds a run. When it passes, the engine
                      is asked to stop and given time to save state.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, such as 30m
                      rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                        || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') &&
                        duration(self) >= duration('1s'))
                  varFiles:
                    description: |-
                      VarFiles are variable files in the source, relative to source.path.
                      Later files win over earlier ones, and vars win over all of them.
                    items:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                  vars:
                    description: 'Vars are ordinary input variables. Their values
                      can reach state: use ephemeralVars for secrets.'
                    items:
                      description: Var is an ordinary input variable. With neither
                        value nor valueFrom it is null.
                      properties:
                        name:
                          description: Name of a variable that the root module declares.
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_-]*$
                          type: string
                        value:
                          description: Value is any JSON value. Strings are taken
                            as text, never as templates.
                          x-kubernetes-preserve-unknown-fields: true
                        valueFrom:
                          description: |-
                            ValueFrom reads the value from an object instead: as text, or as JSON if the variable
                            has a list, set, map, tuple or object type.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef is a key of a ConfigMap.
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
                            secretKeyRef:
                              description: SecretKeyRef is a key of a Secret. The
                                value is redacted from logs, but it can reach state.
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
                            workspaceOutput:
                              description: WorkspaceOutput is an output of another
                                Workspace, which this one then depends on. It may
                                not be sensitive.
                              properties:
                                name:
                                  description: Name of the object.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                output:
                                  description: Output is the name of a root output.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              - output
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of configMapKeyRef, secretKeyRef
                              and workspaceOutput
                            rule: '[has(self.configMapKeyRef), has(self.secretKeyRef),
                              has(self.workspaceOutput)].exists_one(x, x)'
                      required:
                      - name
                      type: object
                    maxItems: 500
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  windows:
                    description: 'Windows limit when changes are applied: never in
                      a Deny window and, if there are Allow windows, only in one.'
                    items:
                      description: Window is a recurring span of time.
                      properties:
                        duration:
                          description: Duration is how long it lasts.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration of at least 1s, such as 8h
                            rule: self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$')
                              || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$')
                              && duration(self) >= duration('1s'))
                        holdRotations:
                          description: HoldRotations makes the window count for rotations
                            too. By default they go ahead at any time.
                          type: boolean
                        kind:
                          description: Kind is Allow or Deny.
                          enum:
                          - Allow
                          - Deny
                          type: string
                        schedule:
                          description: Schedule is when the window begins, as a five-field
                            cron expression.
                          maxLength: 128
                          minLength: 1
                          type: string
                        timeZone:
                          description: TimeZone of the schedule, such as Europe/Berlin.
                            The default is UTC.
                          maxLength: 64
                          pattern: ^[A-Za-z][A-Za-z0-9_+/-]*$
                          type: string
                      required:
                      - duration
                      - kind
                      - schedule
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                  writeOutputsToSecret:
                    description: |-
                      WriteOutputsToSecret names a Secret that Silken makes and fills with the root module's outputs:
                      strings as they are, other values as JSON. Null outputs are left out.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are put on the Secret, for a reloader
                          or a replicator.
                        maxProperties: 50
                        type: object
                        x-kubernetes-validations:
                        - message: annotations beginning with silken.dev/ are Silken's
                            own
                          rule: self.all(k, !k.startsWith('silken.dev/'))
                      keys:
                        description: Keys selects and renames outputs. The default
                          is every output, under its own name.
                        items:
                          description: OutputKey puts one output under one key.
                          properties:
                            key:
                              description: Key in the Secret.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            output:
                              description: Output to put there. The default is the
                                one with the key's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - key
                          type: object
                        maxItems: 200
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        x-kubernetes-list-type: map
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the Secret, beside Silken's
                          own.
                        maxProperties: 50
                        type: object
                        x-kubernetes-validations:
                        - message: app.kubernetes.io/managed-by, app.kubernetes.io/component
                            and labels beginning with silken.dev/ are Silken's own
                          rule: self.all(k, !k.startsWith('silken.dev/') && !(k in
                            ['app.kubernetes.io/managed-by', 'app.kubernetes.io/component']))
                      name:
                        description: Name of the object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - source
                type: object
                x-kubernetes-validations:
                - message: state.encryption and state.s3.lockTags need OpenTofu
                  rule: '!(has(self.engine) && has(self.engine.name) && self.engine.name
                    == ''terraform'' && has(self.state) && (has(self.state.encryption)
                    || (has(self.state.s3) && has(self.state.s3.lockTags))))'
                - message: recordStore.s3 needs state.s3
                  rule: '!(has(self.state) && has(self.state.fromModule) && has(self.recordStore)
                    && has(self.recordStore.s3))'
              digest:
                description: Digest is a keyed digest of the inputs as the controller
                  saw them.
                minLength: 1
                type: string
              driftCheck:
                description: DriftCheck is true if that basis has been applied before,
                  so that any change planned is drift.
                type: boolean
              formerRunners:
                description: FormerRunners are the Workspace's, as in its status.
                items:
                  description: FormerRunner is the runner of a failed Run, which may
                    have left a lock.
                  properties:
                    ended:
                      description: Ended is true if its engine is known to have ended.
                        Only then is its lock released unasked.
                      type: boolean
                    host:
                      description: Host is the pod's host name, by which a lock names
                        its holder.
                      type: string
                    run:
                      description: Run names the Run.
                      type: string
                  required:
                  - host
                  - run
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lineage:
                description: Lineage is that of the state that the Workspace last
                  saw.
                type: string
              mintedOutputs:
                description: MintedOutputs names the outputs that fill minted slots.
                  They are handed over apart from the others.
                items:
                  description: OutputName names an output of a root module.
                  maxLength: 253
                  pattern: ^[^\s.\[\]]+$
                  type: string
                type: array
                x-kubernetes-list-type: set
              namespaceUID:
                description: NamespaceUID shows a cluster to be the same one after
                  its name, or the CA certificate that stands for that, has changed.
                type: string
              number:
                description: Number of the Run. Runs of a Workspace count from 1.
                  A PullRequest or Trail Run has 0.
                format: int64
                minimum: 0
                type: integer
              operation:
                description: Operation is what an Operate Run does.
                properties:
                  planRef:
                    description: PlanRef plans another git ref and applies nothing.
                    type: string
                  refreshOnly:
                    description: RefreshOnly updates state to match the resources,
                      and changes none of them.
                    type: boolean
                  replace:
                    description: Replace lists resource instances to replace.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  targets:
                    description: Targets limits the apply to these addresses and what
                      they depend on.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  token:
                    description: Token is any text that differs from the last operation's.
                    type: string
                required:
                - token
                type: object
              policies:
                description: Policies are those that select the Workspace.
                items:
                  description: Policy is a PlanPolicy or a ClusterPlanPolicy, as a
                    Run is given it.
                  properties:
                    name:
                      description: Name is PlanPolicy/<name> or ClusterPlanPolicy/<name>.
                      type: string
                    rules:
                      description: Rules are the policy's.
                      items:
                        description: PolicyRule is one thing to look for in a plan.
                        properties:
                          action:
                            default: Deny
                            description: Action is Deny, which no approval lifts;
                              RequireApproval, whatever the Workspace's approval is;
                              or Warn.
                            enum:
                            - Deny
                            - RequireApproval
                            - Warn
                            type: string
                          expression:
                            description: |-
                              Expression is CEL over changes, run and workspace. The action is taken if it is true.
                              If it does not compile, fails or passes its cost limit, the plan is denied.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          message:
                            description: Message tells the plan's author what to do.
                            maxLength: 500
                            type: string
                          name:
                            description: Name of the rule, for messages.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                            type: string
                        required:
                        - expression
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - rules
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              previousRecordStore:
                description: PreviousRecordStore is a store to carry the record over
                  from.
                properties:
                  kubernetes:
                    description: Kubernetes keeps the record in a ConfigMap in the
                      Workspace's namespace.
                    type: object
                  s3:
                    description: S3 keeps the record in the state's bucket, at [<keyPrefix>/]<state
                      key>.silken.json.
                    properties:
                      keyPrefix:
                        description: KeyPrefix is put before the record's key. Its
                          first segment may not be tofu-receipts.
                        maxLength: 200
                        pattern: ^/?[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*){0,7}/?$
                        type: string
                        x-kubernetes-validations:
                        - message: 'the first segment tofu-receipts is kept for your
                            own receipts of effects: choose another prefix'
                          rule: '!self.matches(''^/?tofu-receipts(/|$)'')'
                    type: object
                  ssm:
                    description: SSM keeps the record in Parameter Store, under /<keyPrefix>/<namespace>/.
                    properties:
                      keyPrefix:
                        description: KeyPrefix begins the parameters' names. The default
                          is silken. Its first segment may not be tofu-receipts.
                        maxLength: 200
                        pattern: ^/?[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*){0,7}/?$
                        type: string
                        x-kubernetes-validations:
                        - message: 'the first segment tofu-receipts is kept for your
                            own receipts of effects: choose another prefix'
                          rule: '!self.matches(''^/?tofu-receipts(/|$)'')'
                      region:
                        description: Region of the parameters. The default is the
                          state's region.
                        maxLength: 64
                        pattern: ^[A-Za-z0-9_-]+$
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of s3, ssm and kubernetes
                  rule: '[has(self.s3), has(self.ssm), has(self.kubernetes)].exists_one(x,
                    x)'
              pullRequest:
                description: PullRequest is what a PullRequest Run plans.
                properties:
                  forgeSecret:
                    description: ForgeSecret is the Secret whose values the Run must
                      not be given.
                    properties:
                      name:
                        description: Name of the object.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  logins:
                    description: Logins are the ephemeral variables that have their
                      real values. The others get stand-ins.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  number:
                    description: Number is the pull request's.
                    format: int64
                    type: integer
                  ownCredentials:
                    description: OwnCredentials is true if it has pullRequests.envFrom,
                      and so gets no Secret or CSI volume, not even the operator's
                      default ones.
                    type: boolean
                required:
                - forgeSecret
                - number
                type: object
              rehearsal:
                description: |-
                  Rehearsal makes the Run take its plan through the gates and stop before it writes,
                  so that a rotation has every approval before any Workspace changes a value.
                type: boolean
              renewal:
                description: Renewal is what a Renew Run does.
                properties:
                  address:
                    description: Address is the instance to replace.
                    type: string
                  apart:
                    description: Apart leaves out what the plan would change anyway,
                      which may be the undoing of a change that failed half-way.
                    type: boolean
                  inUse:
                    description: InUse is the other slot's instance, if this Workspace
                      has it. A plan that would change it is refused.
                    type: string
                  rotation:
                    description: Rotation is the name of the SecretRotation.
                    type: string
                  slot:
                    description: Slot is the name of the slot.
                    type: string
                  token:
                    description: Token is the one in the SecretRotation's status.renewal.
                    type: string
                  uid:
                    description: UID is that SecretRotation's.
                    type: string
                required:
                - address
                - rotation
                - slot
                - token
                - uid
                type: object
              request:
                description: Request is the value of silken.dev/requested-at that
                  this Run answers.
                type: string
              revision:
                description: Revision is the git commit, the OCI digest or Flux's
                  revision.
                maxLength: 512
                type: string
              staged:
                description: Staged lists where SecretRotations keep new values before
                  they publish them.
                items:
                  description: StagedKey says that variables read a key from a staging
                    Secret while that exists.
                  properties:
                    secretKeyRef:
                      description: SecretKeyRef is the live key.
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
                    stagingSecret:
                      description: StagingSecret holds the next value under the same
                        key.
                      properties:
                        name:
                          description: Name of the object.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - secretKeyRef
                  - stagingSecret
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              targetDigest:
                description: TargetDigest is the part of that digest that stands for
                  this spec. The runner adds the values that it reads.
                minLength: 1
                type: string
              trail:
                additionalProperties:
                  type: string
                description: 'Trail is what a Trail Run writes: each entry''s JSON,
                  by its name.'
                type: object
              triggers:
                description: Triggers are the rotations of ephemeral resources that
                  SecretRotations have asked for.
                items:
                  description: SourceValue identifies one value of a source without
                    revealing it.
                  properties:
                    fingerprint:
                      description: Fingerprint is an HMAC of a variable's value, or
                        the token of an ephemeral resource's rotation.
                      type: string
                    source:
                      description: Source is var.<name> or the address of an ephemeral
                        resource.
                      type: string
                  required:
                  - fingerprint
                  - source
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - source
                x-kubernetes-list-type: map
              type:
                description: Type says what the Run does.
                enum:
                - Apply
                - Rotate
                - Renew
                - Operate
                - Destroy
                - Outputs
                - Warm
                - PullRequest
                - Trail
                type: string
              unlock:
                description: Unlock is the value of silken.dev/unlock that this Run
                  answers.
                type: string
              values:
                additionalProperties:
                  type: string
                description: Values are those of the variables that come from ConfigMaps,
                  as text, and from other Workspaces, as JSON.
                type: object
              versions:
                description: |-
                  Versions are those that the Workspace last reported. They keep numbers from being used again
                  if the record has been lost or rolled back.
                items:
                  description: SourceVersion is a version that an ephemeral source
                    has reached.
                  properties:
                    source:
                      description: Source is var.<name> or the address of an ephemeral
                        resource.
                      type: string
                    version:
                      description: Version that it has reached.
                      format: int64
                      minimum: 1
                      type: integer
                  required:
                  - source
                  - version
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - source
                x-kubernetes-list-type: map
              workspace:
                description: Workspace is the Workspace that this Run belongs to.
                properties:
                  generation:
                    description: Generation of the Workspace that the Run was made
                      from.
                    format: int64
                    type: integer
                  name:
                    description: Name of the object.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  uid:
                    description: UID of the Workspace.
                    type: string
                required:
                - generation
                - name
                - uid
                type: object
            required:
            - cause
            - configuration
            - digest
            - number
            - targetDigest
            - type
            - workspace
            type: object
            x-kubernetes-validations:
            - message: a Run's spec is immutable
              rule: self == oldSelf
          status:
            default:
              phase: Pending
            description: Status is the Run's progress and result.
            properties:
              admittedAt:
                description: AdmittedAt is when the Run left the queue.
                format: date-time
                type: string
              applied:
                description: Applied is true once an apply of the whole module has
                  succeeded.
                type: boolean
              applyStarted:
                description: ApplyStarted is true once the engine may have changed
                  something.
                type: boolean
              approvedPlan:
                description: ApprovedPlan is set by the controller when the plan that
                  the Run is waiting with is approved.
                type: string
              approvers:
                description: Approvers are those who approved the plans that the Run
                  waited with.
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
                      description: Name is the user's or, for a request that was not
                        signed, that of the program which made it.
                      type: string
                    subject:
                      description: Subject is the ID of the plan, lock or risk, for
                        an act that names one.
                      type: string
                    verified:
                      description: Verified is true if the API server has checked
                        the name. Otherwise it is only what the client claimed.
                      type: boolean
                  required:
                  - act
                  - verified
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              audit:
                description: Audit lists the secrets that state held after the last
                  apply.
                properties:
                  count:
                    description: Count is how many there are.
                    format: int32
                    type: integer
                  secrets:
                    description: Secrets are the first 50 of them.
                    items:
                      description: StoredSecret is one secret in state.
                      properties:
                        address:
                          description: Address is a resource instance with the attribute,
                            or output.<name>.
                          type: string
                        fix:
                          description: Fix names the provider's write-only twin or
                            ephemeral counterpart, if it has one.
                          type: string
                        kind:
                          description: Kind says why the value counts as a secret.
                          enum:
                          - SensitiveAttribute
                          - SensitiveOutput
                          - SecretLookingName
                          type: string
                      required:
                      - address
                      - kind
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - count
                type: object
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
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
              delivered:
                description: Delivered lists the rotating inputs whose values are
                  known to have arrived everywhere that they go.
                items:
                  description: SourceValue identifies one value of a source without
                    revealing it.
                  properties:
                    fingerprint:
                      description: Fingerprint is an HMAC of a variable's value, or
                        the token of an ephemeral resource's rotation.
                      type: string
                    source:
                      description: Source is var.<name> or the address of an ephemeral
                        resource.
                      type: string
                  required:
                  - fingerprint
                  - source
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - source
                x-kubernetes-list-type: map
              digest:
                description: Digest is a keyed digest of the inputs as the runner
                  read them.
                type: string
              engineEnded:
                description: EngineEnded is true once it is certain that this Run
                  has no engine process left.
                type: boolean
              engineVersion:
                description: EngineVersion is the version of the engine that ran.
                type: string
              finishedAt:
                description: FinishedAt is when the Run ended.
                format: date-time
                type: string
              host:
                description: Host is that pod's host name, which the state lock shows.
                type: string
              lineage:
                description: Lineage is that of the state, if there is one.
                type: string
              lock:
                description: Lock is a lock on the state that the Run was not allowed
                  to release.
                properties:
                  id:
                    description: ID is what silken.dev/unlock takes.
                    type: string
                  since:
                    description: Since is when the lock was taken.
                    format: date-time
                    type: string
                  who:
                    description: Who is the holder, as user@host.
                    type: string
                required:
                - id
                type: object
              mayHoldLock:
                description: MayHoldLock is true if the runner could not make sure
                  that it left no lock on the state.
                type: boolean
              module:
                description: Module is what the plans of pull requests must know of
                  a module in git.
                properties:
                  logins:
                    description: Logins are the ephemeral variables that reach a provider's
                      configuration or an ephemeral resource.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  paths:
                    description: Paths are the directories, in the repository, of
                      the root module and the local modules that it calls.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - paths
                type: object
              otherPlans:
                description: OtherPlans are those with changes that the Run has applied
                  beside the one in plan, as when one settles what another wrote.
                items:
                  description: Plan counts planned changes. A replacement is one add
                    and one destroy.
                  properties:
                    actions:
                      description: Actions has what is done to each of addresses,
                        in the same order.
                      items:
                        description: PlannedAction is what a plan does to a resource
                          instance or an output.
                        enum:
                        - create
                        - update
                        - replace
                        - delete
                        - forget
                        - import
                        - move
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    add:
                      description: Add is the number of resources to create.
                      format: int32
                      type: integer
                    addresses:
                      description: Addresses are the first 50 resource instances and
                        outputs that the plan changes, imports, moves or forgets.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    change:
                      description: Change is the number of resources to update in
                        place.
                      format: int32
                      type: integer
                    destroy:
                      description: Destroy is the number of resources to destroy.
                      format: int32
                      type: integer
                    destroys:
                      description: Destroys are the first 50 instances that a saved
                        plan would destroy or replace.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    id:
                      description: |-
                        ID is a keyed digest of the plan's changes, code and inputs. Give it to silken.dev/approve to approve the plan.
                        Only a plan that was saved for a check has one.
                      type: string
                    policy:
                      description: Policy has the first 50 rules that matched the
                        plan, those that deny it first.
                      items:
                        description: PolicyResult is a rule that has matched a plan,
                          or could not be tried on it.
                        properties:
                          action:
                            description: Action is the rule's, or Deny if it could
                              not be tried.
                            enum:
                            - Deny
                            - RequireApproval
                            - Warn
                            type: string
                          message:
                            description: Message is the rule's, or says why it could
                              not be tried.
                            type: string
                          policy:
                            description: Policy is PlanPolicy/<name> or ClusterPlanPolicy/<name>.
                            type: string
                          rule:
                            description: Rule is the rule's name.
                            type: string
                        required:
                        - action
                        - policy
                        - rule
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    report:
                      description: Report names the ConfigMap whose key "plan" has
                        the redacted plan.
                      type: string
                    stores:
                      description: Stores are the first 50 secrets that the plan of
                        another ref would add to state.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    writes:
                      description: Writes are the first 50 sinks to which the plan
                        of another ref would send a secret.
                      items:
                        description: PlannedWrite is a secret on its way to a sink.
                        properties:
                          sink:
                            description: Sink is the resource, with its write-only
                              attribute.
                            type: string
                          source:
                            description: Source is var.<name> or the address of an
                              ephemeral resource.
                            type: string
                        required:
                        - sink
                        - source
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - add
                  - change
                  - destroy
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              outputsReady:
                description: OutputsReady is true once the runner has handed over
                  the outputs.
                type: boolean
              permanent:
                description: Permanent is true if the Run failed and the same inputs
                  would fail in the same way again.
                type: boolean
              phase:
                description: Phase is how far the Run has come.
                enum:
                - Pending
                - Running
                - Waiting
                - Succeeded
                - Held
                - Failed
                - Cancelled
                type: string
              plan:
                description: Plan counts the changes of the last plan.
                properties:
                  actions:
                    description: Actions has what is done to each of addresses, in
                      the same order.
                    items:
                      description: PlannedAction is what a plan does to a resource
                        instance or an output.
                      enum:
                      - create
                      - update
                      - replace
                      - delete
                      - forget
                      - import
                      - move
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  add:
                    description: Add is the number of resources to create.
                    format: int32
                    type: integer
                  addresses:
                    description: Addresses are the first 50 resource instances and
                      outputs that the plan changes, imports, moves or forgets.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  change:
                    description: Change is the number of resources to update in place.
                    format: int32
                    type: integer
                  destroy:
                    description: Destroy is the number of resources to destroy.
                    format: int32
                    type: integer
                  destroys:
                    description: Destroys are the first 50 instances that a saved
                      plan would destroy or replace.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  id:
                    description: |-
                      ID is a keyed digest of the plan's changes, code and inputs. Give it to silken.dev/approve to approve the plan.
                      Only a plan that was saved for a check has one.
                    type: string
                  policy:
                    description: Policy has the first 50 rules that matched the plan,
                      those that deny it first.
                    items:
                      description: PolicyResult is a rule that has matched a plan,
                        or could not be tried on it.
                      properties:
                        action:
                          description: Action is the rule's, or Deny if it could not
                            be tried.
                          enum:
                          - Deny
                          - RequireApproval
                          - Warn
                          type: string
                        message:
                          description: Message is the rule's, or says why it could
                            not be tried.
                          type: string
                        policy:
                          description: Policy is PlanPolicy/<name> or ClusterPlanPolicy/<name>.
                          type: string
                        rule:
                          description: Rule is the rule's name.
                          type: string
                      required:
                      - action
                      - policy
                      - rule
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  report:
                    description: Report names the ConfigMap whose key "plan" has the
                      redacted plan.
                    type: string
                  stores:
                    description: Stores are the first 50 secrets that the plan of
                      another ref would add to state.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  writes:
                    description: Writes are the first 50 sinks to which the plan of
                      another ref would send a secret.
                    items:
                      description: PlannedWrite is a secret on its way to a sink.
                      properties:
                        sink:
                          description: Sink is the resource, with its write-only attribute.
                          type: string
                        source:
                          description: Source is var.<name> or the address of an ephemeral
                            resource.
                          type: string
                      required:
                      - sink
                      - source
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - add
                - change
                - destroy
                type: object
              pod:
                description: Pod names the runner pod, once the Run has left the queue.
                  A warm pod has the name of the first Run that it did.
                type: string
              recordOpened:
                description: RecordOpened is true once the record is in the configuration's
                  store.
                type: boolean
              renewed:
                description: Renewed is true once a Renew Run's apply has succeeded,
                  however the Run ends.
                type: boolean
              rescueParts:
                description: RescueParts is how many Secrets the runner needs for
                  a state that the backend refused.
                format: int32
                maximum: 200
                minimum: 0
                type: integer
              rotations:
                description: Rotations has an entry for each ephemeral source that
                  has sinks.
                items:
                  description: Rotation is the standing of one ephemeral source.
                  properties:
                    deliveredAt:
                      description: DeliveredAt is when the last sink accepted that
                        version.
                      format: date-time
                      type: string
                    doubt:
                      description: |-
                        Doubt names the ephemeral blocks that may read the value back from one of its sinks, where Silken cannot tell,
                        and how to settle that. A new value does not reach what they feed.
                      type: string
                    passedOver:
                      description: |-
                        PassedOver are the first 50 instances that keep an earlier value, because the module takes the version through
                        versionVariable and did not give them this one.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    pendingVersion:
                      description: PendingVersion is the version that some sink has
                        yet to accept, if there is one.
                      format: int64
                      type: integer
                    problem:
                      description: Problem names the sinks that a new value cannot
                        reach, and why.
                      type: string
                    sinkCount:
                      description: SinkCount is how many such resources there are.
                      format: int32
                      type: integer
                    sinks:
                      description: Sinks are the resources with a write-only attribute
                        that the source feeds, the first 50 by address.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    source:
                      description: Source is var.<name> or the address of an ephemeral
                        resource.
                      type: string
                    unwatched:
                      description: |-
                        Unwatched are the first 50 things that a sink's value is built from and whose changes Silken cannot notice:
                        resources, data sources, files, and each.value where only the engine knows it. When one changes, bump the companion.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: 'Version is the last version that every sink accepted:
                        1 plus the number that Silken added to their companions.'
                      format: int64
                      type: integer
                  required:
                  - sinkCount
                  - sinks
                  - source
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - source
                x-kubernetes-list-type: map
              startedAt:
                description: StartedAt is when the runner took the Run.
                format: date-time
                type: string
              stateExists:
                description: StateExists is true if there is a state object, or an
                  apply under way may have written one.
                type: boolean
              timings:
                description: Timings say where the runner's time has gone so far.
                properties:
                  applyMillis:
                    description: Apply is for the engine's applies.
                    format: int64
                    type: integer
                  fetchMillis:
                    description: Fetch is for getting the engine and the source.
                    format: int64
                    type: integer
                  initMillis:
                    description: Init is for the engine's init.
                    format: int64
                    type: integer
                  inspectMillis:
                    description: Inspect is for the engine's other commands, such
                      as show and state pull.
                    format: int64
                    type: integer
                  planMillis:
                    description: Plan is for the engine's plans that were not part
                      of an apply.
                    format: int64
                    type: integer
                type: object
              unsaved:
                description: Unsaved lists the resources that a killed apply may have
                  created and that state does not have.
                properties:
                  count:
                    description: Count is how many such resources there are.
                    format: int32
                    type: integer
                  id:
                    description: ID is what silken.dev/acknowledge takes, to let the
                      resources be created again.
                    type: string
                  planned:
                    description: Planned counts further creates that had not begun
                      when the journal was last written.
                    format: int32
                    type: integer
                  report:
                    description: Report names the ConfigMap whose key "imports.tf"
                      has an import block for each resource.
                    type: string
                  resources:
                    description: Resources are the first 50 whose creation had begun.
                    items:
                      description: UnsavedResource is a resource instance that may
                        exist although state does not have it.
                      properties:
                        address:
                          description: Address of the instance.
                          type: string
                        id:
                          description: ID is the provider's, if the create had completed.
                          type: string
                      required:
                      - address
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - count
                - id
                type: object
              warm:
                description: Warm is true if the pod stays for the Workspace's next
                  Run.
                type: boolean
              warnings:
                description: Warnings are things that did not stop the Run. Each becomes
                  an event on the Workspace.
                items:
                  description: Warning is something that a person should look at.
                  properties:
                    message:
                      description: Message is the event's message.
                      type: string
                    reason:
                      description: Reason is the event's reason.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
