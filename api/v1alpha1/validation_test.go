//go:build integration

package v1alpha1_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/apiserver"
)

var server apiserver.Server

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// The least that each kind accepts. Cases are merged over these.
const (
	workspace = `{kind: Workspace, spec: {source: {inline: {main.tf: ""}}}}`
	rotation  = `{kind: SecretRotation, spec: {secretKeyRef: {name: db, key: password}, generate: {}}}`
	run       = `{kind: Run, spec: {workspace: {name: db, uid: u, generation: 1}, number: 1, type: Apply, cause: Change,
		digest: d, targetDigest: t, configuration: {source: {inline: {main.tf: ""}}}}}`

	key       = `{name: a, key: k}`
	ephemeral = `secretKeyRef: null, generate: null, ephemeralResource: {workspace: db, address: ephemeral.random_password.db}`
	accepted  = ""
)

// rule is part of a spec, and what the server's refusal of it must say.
type rule struct{ spec, refusal string }

func git(fields string) string    { return `source: {inline: null, git: {` + fields + `}}` }
func s3(fields string) string     { return `state: {s3: {` + fields + `}}` }
func oci(fields string) string    { return `source: {inline: null, oci: {` + fields + `}}` }
func volume(fields string) string { return `runner: {volumes: [{` + fields + `}]}` }
func preferred(kind, term string) string {
	return `runner: {affinity: {` + kind + `: {preferredDuringSchedulingIgnoredDuringExecution: [{` + term + `}]}}}`
}
func mountAt(path string) string {
	return `runner: {volumes: [{name: a, emptyDir: {}}], volumeMounts: [{name: a, mountPath: "` + path + `"}]}`
}

var configurationRules = []rule{
	{`source: {inline: null}`, "set exactly one of git, oci, inline, configMapRef and fluxRef"},
	{`source: {git: {url: "https://example.com/a"}}`, "set exactly one of git, oci, inline, configMapRef and fluxRef"},
	{`source: {path: envs/a..b}`, accepted},
	{`source: {path: /etc}`, "relative path with no .."},
	{`source: {path: a/../..}`, "relative path with no .."},
	{`source: {path: ..}`, "relative path with no .."},
	{`source: {interval: 999ms}`, "at least 1s"},
	{`source: {interval: 1d12h}`, accepted},
	{`source: {interval: 0d}`, "at least 1s"},
	{`source: {interval: 1w}`, "must be a duration"},
	{git(`url: "https://example.com/a.git", ref: release/1.0`), accepted},
	{git(`url: "ssh://git@example.com:22/a.git"`), accepted},
	{git(`url: "git@example.com:a/b.git"`), accepted},
	{git(`url: "file:///srv/a"`), "must be an https://"},
	{git(`url: "/srv/a"`), "must be an https://"},
	{git(`url: "ssh://-o/a"`), "must be an https://"},
	{git(`url: "https://me:word@example.com/a"`), "must not hold a password"},
	{git(`url: "https://example.com/a", ref: "--all"`), "git.ref"},
	{`vars: [{name: a, value: {b: [1, null]}}, {name: b}, {name: c, valueFrom: {secretKeyRef: ` + key + `}}]`, accepted},
	{`vars: [{name: a}, {name: a}]`, "Duplicate value"},
	{`vars: [{name: a, valueFrom: {}}]`, "exactly one of configMapKeyRef, secretKeyRef and workspaceOutput"},
	{`vars: [{name: a, valueFrom: {secretKeyRef: ` + key + `, configMapKeyRef: ` + key + `}}]`, "exactly one of configMapKeyRef, secretKeyRef and workspaceOutput"},
	{`vars: [{name: a, valueFrom: {workspaceOutput: {name: db, output: host}}}]`, accepted},
	{`ephemeralVars: [{name: a, secretRef: {name: a}, versionVariable: v}, {name: b, serviceAccountToken: {audience: x}}]`, accepted},
	{`ephemeralVars: [{name: a}]`, "exactly one of secretKeyRef, secretRef and serviceAccountToken"},
	{`ephemeralVars: [{name: a, secretRef: {name: a}, secretKeyRef: ` + key + `}]`, "exactly one of secretKeyRef, secretRef and serviceAccountToken"},
	{`ephemeralVars: [{name: a, serviceAccountToken: {audience: x}, versionVariable: v}]`, "has no version"},
	{`ephemeralVars: [{name: a, secretRef: {name: other/a}}]`, "secretRef.name"},
	{`env: [{name: A, value: b}, {name: B, valueFrom: {secretKeyRef: {name: a, key: k, optional: true}}}]`, accepted},
	{`env: [{name: A=B}]`, "env[0].name"},
	{`env: [{name: A, value: b, valueFrom: {secretKeyRef: ` + key + `}}]`, "value or valueFrom, not both"},
	{`env: [{name: A, valueFrom: {}}]`, "exactly one of configMapKeyRef and secretKeyRef"},
	{`envFrom: [{prefix: A_, secretRef: {name: a}}]`, accepted},
	{`envFrom: [{prefix: A_}]`, "exactly one of configMapRef and secretRef"},
	{`companions: [{resourceType: t, attribute: a, detectsChanges: true}]`, accepted},
	{`companions: [{resourceType: t, attribute: a, mustIncrease: true}]`, "set companion or detectsChanges"},
	{`ignoreSinks: [module.db.aws_db_instance.this]`, accepted},
	{`ignoreSinks: ["aws_db_instance.this[0]"]`, "ignoreSinks[0]"},
	{s3(`bucket: acme, key: a/.b/c.tfstate, endpoint: "http://s3:8333", lockTags: {"object:type": lock}`), accepted},
	{s3(`key: a//b`), "no empty, . or .. segment"},
	{s3(`key: /a`), "no empty, . or .. segment"},
	{s3(`key: a/../b`), "no empty, . or .. segment"},
	{s3(`key: a.tflock`), "must not end in"},
	{s3(`key: a.silken.json`), "must not end in"},
	{s3(`endpoint: "https://me:word@s3"`), "s3.endpoint"},
	{s3(`stateTags: {"": a}`), "1 to 128 characters"},
	{s3(`lockTags: {` + strings.Repeat("k", 129) + `: a}`), "1 to 128 characters"},
	{s3(`stateTags: {silken.dev/workspace: a}`), "are reserved"},
	{s3(`lockTags: {"aws:a": a}`), "are reserved"},
	{s3(`stateTags: {cost centre: "a=b c+d@é/f:g_1.-"}`), accepted},
	{s3(`stateTags: {teams: "a,b"}`), "S3 allows only"},
	{s3(`lockTags: {"R&D": a}`), "S3 allows only"},
	{s3(`skipObjectTags: true, skipS3Checksum: true, encrypt: true`), accepted},
	{s3(`skipObjectTags: true, lockTags: {a: b}`), "skipObjectTags leaves out"},
	{s3(`encrypt: false, kmsKeyID: a`), "kmsKeyID encrypts"},
	{`writeOutputsToSecret: {name: a, labels: {example.com/team: a}, annotations: {reloader.stakater.com/match: "true"}}`, accepted},
	{`writeOutputsToSecret: {name: a, labels: {app.kubernetes.io/component: a}}`, "are Silken's own"},
	{`writeOutputsToSecret: {name: a, annotations: {silken.dev/accept-from: a/b}}`, "annotations beginning with"},
	{`state: {encryption: {secretKeyRef: ` + key + `, previous: {awsKMS: {keyID: a}}}}`, accepted},
	{`state: {encryption: {previous: {secretKeyRef: ` + key + `}}}`, accepted},
	{`state: {encryption: {}}`, "set secretKeyRef, awsKMS or previous"},
	{`state: {encryption: {previous: {}}}`, "set secretKeyRef or awsKMS"},
	{`state: {encryption: {secretKeyRef: ` + key + `, awsKMS: {keyID: a}}}`, "not both"},
	{`state: {encryption: {previous: {secretKeyRef: ` + key + `, awsKMS: {keyID: a}}}}`, "not both"},
	{`recordStore: {kubernetes: {}}`, accepted},
	{`recordStore: {ssm: {keyPrefix: /team/tofu-receipts/}}`, accepted},
	{`recordStore: {s3: {keyPrefix: tofu-receipts-2}}`, accepted},
	{`recordStore: {}`, "exactly one of s3, ssm and kubernetes"},
	{`recordStore: {s3: {}, ssm: {}}`, "exactly one of s3, ssm and kubernetes"},
	{`recordStore: {s3: {keyPrefix: tofu-receipts}}`, "tofu-receipts is kept"},
	{`recordStore: {ssm: {keyPrefix: /tofu-receipts/a}}`, "tofu-receipts is kept"},
	{`recordStore: {ssm: {keyPrefix: a/../tofu-receipts}}`, "ssm.keyPrefix"},
	{`engine: {version: ">= 1.11, < 2"}`, accepted},
	{`engine: {version: latest}`, "engine.version"},
	{`timeout: 0s`, "at least 1s"},
	{oci(`url: "oci://registry.example.com:5000/a/b", ref: "sha256:` + strings.Repeat("0", 64) + `"`), accepted},
	{oci(`url: "oci://example.com/a:v1"`), "oci.url"},
	{oci(`url: "oci://example.com/a", ref: "sha256:00"`), "oci.ref"},
	{`source: {inline: null, configMapRef: {name: a}}`, accepted},
	{`source: {inline: null, fluxRef: {kind: Bucket, name: a}}`, accepted},
	{`source: {fluxRef: {kind: Bucket, name: a}}`, "exactly one of git, oci"},
	{`approval: Never, rotationApproval: Auto, drift: Report`, accepted},
	{`rotationApproval: Never`, "must be Auto or Manual"},
	{`windows: [{kind: Deny, schedule: "0 17 * * 5", duration: 64h, timeZone: Etc/GMT+1, holdRotations: true}]`, accepted},
	{`windows: [{kind: Allow, schedule: "@daily", duration: 0s}]`, "at least 1s"},
	{`windows: [{kind: Allow, schedule: "@daily", duration: 2 days}]`, "at least 1s"},
	{`state: {fromModule: {config: {schema_name: a, retries: 3}}}, recordStore: {ssm: {}}`, accepted},
	{`state: {s3: {key: b}, movedFrom: {key: a}}`, accepted},
	{`state: {s3: {}, fromModule: {}}`, "s3 or fromModule, not both"},
	{`state: {fromModule: {}, movedFrom: {key: a}}`, "moves state within S3"},
	{`state: {fromModule: {}}, recordStore: {s3: {}}`, "recordStore.s3 needs state.s3"},
	{`engine: {name: terraform, mirror: {url: "http://mirror:8080/a"}}, ` + s3(`stateTags: {a: b}`), accepted},
	{`engine: {name: terraform}, ` + s3(`lockTags: {a: b}`), "need OpenTofu"},
	{`engine: {name: terraform}, state: {encryption: {secretKeyRef: ` + key + `}}`, "need OpenTofu"},
	{`engine: {mirror: {url: "https://me:word@mirror"}}`, "mirror.url"},
	{`providers: {mirrors: [{url: "https://mirror/a/"}, {path: /opt/providers}]}`, accepted},
	{`providers: {direct: true}`, accepted},
	{`providers: {direct: false}`, "set mirrors or direct"},
	{`providers: {mirrors: [{}]}`, "exactly one of url and path"},
	{`providers: {mirrors: [{url: "http://mirror"}]}`, "mirrors[0].url"},
	{`writeOutputsToSecret: {name: a, keys: [{key: A, output: a}, {key: B, output: a}]}`, accepted},
	{`writeOutputsToSecret: {name: a, keys: [{key: A}, {key: A, output: a}]}`, "Duplicate value"},
	{`runner: {keepWarm: 0s, parallelism: 1, tolerations: [], affinity: {}, priorityClassName: low, labels: {app.kubernetes.io/name: a}}`, accepted},
	{`runner: {resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1500m}}, volumes: [{name: a, emptyDir: {sizeLimit: 1Gi}}]}`, accepted},
	{`runner: {resources: {requests: {cpu: "1e1.5"}}}`, "must be quantities"},
	{`runner: {resources: {limits: {cpu: "1e1.5"}}}`, "must be quantities"},
	{volume(`name: a, emptyDir: {sizeLimit: "1e1.5"}`), "must be a quantity"},
	{volume(`name: a, configMap: {name: a, defaultMode: 5000000000}`), "less than or equal to 511"},
	{preferred("nodeAffinity", `weight: 100, preference: {}`), accepted},
	{preferred("nodeAffinity", `weight: 5000000000, preference: {}`), "from 1 to 100"},
	{preferred("podAffinity", `weight: 5000000000, podAffinityTerm: {topologyKey: a}`), "from 1 to 100"},
	{preferred("podAntiAffinity", `weight: 0, podAffinityTerm: {topologyKey: a}`), "from 1 to 100"},
	{`runner: {tolerations: [{tolerationSeconds: 1e19}]}`, "tolerationSeconds"},
	{`runner: {keepWarm: -1s}`, "must be a duration, such as 2m"},
	{`runner: {labels: {silken.dev/workspace: a}}`, "are Silken's own"},
	{`runner: {labels: {app.kubernetes.io/managed-by: a}}`, "are Silken's own"},
	{`runner: {volumes: [{name: disks, configMap: {name: a}}, {name: b, secret: {secretName: a}}, {name: c, csi: {driver: a}},
		{name: d, image: {reference: a}}, {name: e, persistentVolumeClaim: {claimName: a}},
		{name: f, projected: {sources: [{serviceAccountToken: {audience: a, path: token}}]}}]}`, accepted},
	{volume(`name: a`), "exactly one of emptyDir, configMap"},
	{volume(`name: a, emptyDir: {}, configMap: {name: a}`), "exactly one of emptyDir, configMap"},
	{volume(`name: a, configMap: {}`), "configMap.name: Required"},
	{volume(`name: a, secret: {}`), "secretName: Required"},
	{volume(`name: memory, emptyDir: {}`), "the runner's own volumes"},
	{volume(`name: kube-api-access-a, emptyDir: {}`), "the runner's own volumes"},
	{`runner: {volumeMounts: [{name: memory, mountPath: /mnt}]}`, "must name one of volumes"},
	{mountAt("/tmp2"), accepted},
	{mountAt("/var/run/secrets/tokens"), accepted},
	{mountAt("/usr/local/bin/helm"), accepted},
	{mountAt("mnt"), "must be an absolute path"},
	{mountAt("/"), "must be an absolute path"},
	{mountAt("//tmp"), "must be an absolute path"},
	{mountAt("/mnt/../tmp"), "must be an absolute path"},
	{mountAt("/tmp"), "clashes with a path"},
	{mountAt("/var/lib"), "clashes with a path"},
	{mountAt("/var/lib/silken/a"), "clashes with a path"},
	{mountAt("/run/secrets"), "clashes with a path"},
	{mountAt("/var/run/secrets/kubernetes.io/serviceaccount"), "clashes with a path"},
	{mountAt("/usr/local/bin"), "clashes with a path"},
}

var workspaceRules = []rule{
	{`interval: 1s, deletionPolicy: Destroy`, accepted},
	{`dependsOn: [{name: a}, {name: b}]`, accepted},
	{`dependsOn: [{name: a}, {name: a}]`, "Duplicate value"},
	{`interval: -1h`, "at least 1s"},
	{`interval: daily`, "at least 1s"},
	{git(`url: "https://example.com/a/b"`) + `, pullRequests: {forge: Gitea, secretRef: {name: a}}, trail: true`, accepted},
	{`pullRequests: {forge: Gitea, secretRef: {name: a}}`, "pullRequests needs source.git"},
	{git(`url: "https://example.com/a/b"`) + `, serviceAccountName: a, pullRequests: {forge: Gitea, secretRef: {name: a}, serviceAccountName: a}`, "must differ from serviceAccountName"},
	{`trail: true, state: {fromModule: {}}, recordStore: {kubernetes: {}}`, "trail needs state.s3"},
}

var rotationRules = []rule{
	{`schedule: "0 3 1 * *", timeZone: Europe/Berlin, previousKey: old, maxAge: 1s`, accepted},
	{`generate: null, maxAge: 2160h, restart: [{kind: Deployment, name: a}, {kind: DaemonSet, name: a}]`, accepted},
	{ephemeral + `, interval: 720h`, accepted},
	{`secretKeyRef: null, generate: null`, "exactly one of secretKeyRef and ephemeralResource"},
	{`ephemeralResource: {workspace: a, address: ephemeral.a.b}`, "exactly one of secretKeyRef and ephemeralResource"},
	{`secretKeyRef: null, ephemeralResource: {workspace: a, address: ephemeral.a.b}`, "generate needs secretKeyRef"},
	{`secretKeyRef: null, generate: null, ephemeralResource: {workspace: a, address: "ephemeral.a.b[0]"}`, "ephemeralResource.address"},
	{`schedule: "@daily", interval: 1h`, "schedule or interval, not both"},
	{`timeZone: UTC`, "timeZone needs schedule"},
	{`generate: null, interval: 1h`, "use maxAge"},
	{`generate: null, schedule: "@daily"`, "use maxAge"},
	{`previousKey: password`, "must differ from its key"},
	{ephemeral + `, previousKey: old`, "previousKey needs secretKeyRef"},
	{ephemeral + `, workspaces: [db]`, "workspaces needs secretKeyRef"},
	{`generate: null, previousKey: old`, accepted},
	{`workspaces: []`, accepted},
	{`workspaces: [Not_A_Name]`, "spec.workspaces[0]"},
	{`interval: 30d`, accepted},
	{`interval: "30"`, "at least 1s"},
	{`maxAge: 1ms`, "at least 1s"},
	{`generate: {alphabet: "a b"}`, "generate.alphabet"},
	{`restart: [{kind: Deployment, name: a}, {kind: Deployment, name: a}]`, "Duplicate value"},
}

const (
	slotA     = `name: a, secretKeyRef: {name: db-slots, key: a}`
	slotB     = `name: b, secretKeyRef: {name: db-slots, key: b}`
	resourceA = `resource: {workspace: iam, address: aws_iam_access_key.a}`
	mintedA   = `name: a, ` + resourceA + `, outputs: {password: a_secret, username: a_id}`
	mintedB   = `name: b, resource: {workspace: iam, address: aws_iam_access_key.b}, outputs: {password: b_secret, username: b_id}`
	verify    = `podTemplateRef: {name: db-login}`
)

// slots and minted put a slot before a good one of the same sort.
func slots(first string) string { return `slots: [{` + first + `}, {` + slotB + `}]` }
func minted(first string) string {
	return `generate: null, slots: [{` + first + `}, {` + mintedB + `}]`
}
func mintedBy(resource string) string {
	return minted(`name: a, resource: {` + resource + `}, outputs: {password: a}`)
}

// numbered lists entries, each with its number in place of %d.
func numbered(count int, format string) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(entries, ", ")
}

var generateRules = []rule{
	{`type: Password, alphabet: ab1, require: [Digit, Lower], length: 8`, accepted},
	{`type: Hex, length: 1024`, accepted},
	{`type: Base64`, accepted},
	{`type: Ed25519`, accepted},
	{`type: ECDSA`, accepted},
	{`type: ECDSA, bits: 256`, accepted},
	{`type: ECDSA, bits: 384`, accepted},
	{`type: ECDSA, bits: 521`, accepted},
	{`type: RSA, bits: 2048`, accepted},
	{`type: RSA, bits: 3072`, accepted},
	{`type: RSA, bits: 4096`, accepted},
	{`type: DSA`, "generate.type"},
	{`length: 7`, "generate.length"},
	{`length: 1025`, "generate.length"},
	{`type: Hex, alphabet: ab`, "are for type Password"},
	{`type: RSA, require: [Digit]`, "are for type Password"},
	{`require: [Space]`, "generate.require[0]"},
	{`require: [Digit, Digit]`, "Duplicate value"},
	{`bits: 256`, "bits is 256, 384 or 521"},
	{`type: Ed25519, bits: 256`, "bits is 256, 384 or 521"},
	{`type: ECDSA, bits: 2048`, "bits is 256, 384 or 521"},
	{`type: RSA, bits: 521`, "bits is 256, 384 or 521"},
	{`type: RSA, bits: 8192`, "generate.bits"},
}

var slotRules = []rule{
	{`slots: [{` + slotA + `, data: {username: app_a}}, {` + slotB + `, data: {username: app_b}}],
		generate: {length: 32, require: [Digit, Upper, Lower, Symbol]},
		templates: {DATABASE_URL: "postgres://{{ .username }}:{{ .password | urlEscape }}@db:5432/app"},
		workspaces: [db], verify: {` + verify + `, timeout: 2m}, restart: [{kind: Deployment, name: api}],
		retireAfter: 10m, rollbackAfter: 15m, copyTo: [{namespace: shop, name: db, restart: [{kind: Deployment, name: api}]}]`, accepted},
	{minted(mintedA) + `, interval: 720h, rollbackAfter: 1s, retireAfter: 0s`, accepted},
	{minted(mintedA) + `, schedule: "@monthly"`, accepted},
	{`slots: []`, "at least 2 items"},
	{`slots: [{` + slotA + `}]`, "at least 2 items"},
	{slots(slotA + `}, {name: c, secretKeyRef: ` + key), "at most 2 items"},
	{slots(`name: b, secretKeyRef: ` + key), "Duplicate value"},
	{slots(`name: A, secretKeyRef: ` + key), "slots[0].name"},
	{slots(`name: ` + strings.Repeat("a", 33) + `, secretKeyRef: ` + key), "slots[0].name"},
	{slots(`name: a`), "exactly one of secretKeyRef and resource"},
	{slots(mintedA + `, secretKeyRef: ` + key), "exactly one of secretKeyRef and resource"},
	{slots(slotA + `, outputs: {password: a}`), "resource and outputs go together"},
	{minted(`name: a, ` + resourceA), "resource and outputs go together"},
	{slots(mintedA), "give both slots a secretKeyRef"},
	{minted(slotA), "give both slots a secretKeyRef"},
	{`generate: null, ` + slots(slotA), "give both slots a secretKeyRef"},
	{`slots: [{` + mintedA + `}, {` + mintedB + `}]`, "give both slots a secretKeyRef"},
	{slots(`name: a, secretKeyRef: {name: db, key: a}`), "must name another Secret"},
	{slots(`name: a, secretKeyRef: {name: db-slots, key: b}`), "a key of its own"},
	{slots(`name: a, secretKeyRef: {name: other, key: b}`), accepted},
	{mintedBy(`workspace: iam, address: aws_iam_access_key.b`), "a resource of its own"},
	{mintedBy(`workspace: other, address: aws_iam_access_key.b`), accepted},
	{mintedBy(`workspace: iam, address: 'module.keys[0].aws_iam_access_key.this["a b"]'`), accepted},
	{mintedBy(`workspace: iam, address: aws_iam_access_key`), "resource.address"},
	{mintedBy(`workspace: iam, address: "-a.b"`), "resource.address"},
	{mintedBy(`workspace: other/iam, address: a.b`), "resource.workspace"},
	{minted(`name: a, ` + resourceA + `, outputs: {username: a}`), "an entry for the key of secretKeyRef"},
	{minted(`name: a, ` + resourceA + `, outputs: {password: a.b}`), "outputs.password"},
	{minted(`name: a, ` + resourceA + `, outputs: {password: a, "a b": b}`), "valid as a key of a Secret"},
	{minted(`name: a, ` + resourceA + `, outputs: {password: a, ` + numbered(16, "k%d: a") + `}`), "at most 16"},
	{slots(slotA + `, data: {a/b: c}`), "valid as a key of a Secret"},
	{slots(slotA + `, data: {` + numbered(17, "k%d: a") + `}`), "at most 16"},
	{`retireAfter: 10m`, "retireAfter needs slots"},
	{slots(slotA) + `, retireAfter: -1s`, "at least 0s"},
	{slots(slotA) + `, retireAfter: 1w`, "at least 0s"},
	{ephemeral + `, slots: [{` + mintedA + `}, {` + mintedB + `}]`, "refreshMounts need secretKeyRef"},
}

var publishingRules = []rule{
	{`generate: null, templates: {.pgpass: "", tls.key: ` + strings.Repeat("a", 16384) + `}, refreshMounts: true`, accepted},
	{`templates: {a: ` + strings.Repeat("a", 16385) + `}`, "templates.a"},
	{`templates: {"a b": c}`, "valid as a key of a Secret"},
	{`templates: {"": c}`, "valid as a key of a Secret"},
	{`templates: {` + numbered(16, "k%d: a") + `}`, accepted},
	{`templates: {` + numbered(17, "k%d: a") + `}`, "at most 16"},
	{ephemeral + `, templates: {a: b}`, "refreshMounts need secretKeyRef"},
	{ephemeral + `, verify: {` + verify + `}`, "refreshMounts need secretKeyRef"},
	{ephemeral + `, copyTo: [{namespace: a, name: a}]`, "refreshMounts need secretKeyRef"},
	{ephemeral + `, refreshMounts: true`, "refreshMounts need secretKeyRef"},
	{`verify: {` + verify + `, timeout: 1s, interval: 1s}`, accepted},
	{`verify: {}`, "podTemplateRef: Required"},
	{`verify: {` + verify + `, timeout: 0s}`, "at least 1s, such as 2m"},
	{`verify: {` + verify + `, interval: 1w}`, "at least 1s, such as 1h"},
	{`rollbackAfter: 1s`, accepted},
	{`rollbackAfter: 0s`, "at least 1s, such as 15m"},
	{`generate: null, rollbackAfter: 15m`, "rollbackAfter needs generate or slots"},
	{`restart: [{kind: StatefulSet, name: a}, {kind: Rollout, name: a}, {kind: CronJob, name: a}, {kind: Job, name: a}]`, accepted},
	{`restart: [{kind: Pod, name: a}]`, "restart[0].kind"},
	{`restartSelector: {matchLabels: {a: b}}`, accepted},
	{`restartSelector: {matchExpressions: [{key: a, operator: Exists}]}`, accepted},
	{`restartSelector: {}`, "an empty selector"},
	{`restartSelector: {matchLabels: {}, matchExpressions: []}`, "an empty selector"},
	{`copyTo: [` + numbered(20, "{namespace: n%d, name: a}") + `]`, accepted},
	{`copyTo: [` + numbered(21, "{namespace: n%d, name: a}") + `]`, "at most 20"},
	{`copyTo: [{namespace: a, name: a}, {namespace: a, name: a}]`, "Duplicate value"},
	{`copyTo: [{name: a}]`, "namespace: Required"},
	{`copyTo: [{namespace: a.b, name: a}]`, "copyTo[0].namespace"},
	{`copyTo: [{namespace: a, name: a, restart: [{kind: Job, name: a}, {kind: Job, name: a}]}]`, "Duplicate value"},
}

// object merges part of a spec over a base, with null for a field to leave out.
func object(t *testing.T, namespace, base, spec string) *unstructured.Unstructured {
	t.Helper()
	made := &unstructured.Unstructured{Object: merge(parse(t, base), parse(t, "{spec: {"+spec+"}}"))}
	made.SetAPIVersion(v1alpha1.GroupVersion.String())
	made.SetNamespace(namespace)
	made.SetGenerateName("case-")
	return made
}

func parse(t *testing.T, text string) (fields map[string]any) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &fields); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return fields
}

func merge(base, over map[string]any) map[string]any {
	for name, value := range over {
		under, underIsMap := base[name].(map[string]any)
		inner, isMap := value.(map[string]any)
		switch {
		case value == nil:
			delete(base, name)
		case underIsMap && isMap:
			merge(under, inner)
		default:
			base[name] = value
		}
	}
	return base
}

func (r rule) check(t *testing.T, err error) {
	t.Helper()
	if r.refusal == accepted && err != nil {
		t.Errorf("{%s} was refused: %v", r.spec, err)
	}
	if r.refusal != accepted && (!apierrors.IsInvalid(err) || !strings.Contains(err.Error(), r.refusal)) {
		t.Errorf("{%s}: got %v, want a refusal with %q", r.spec, err, r.refusal)
	}
}

func TestTheServerAcceptsGoodSpecsAndSaysWhatIsWrongWithBadOnes(t *testing.T) {
	namespace := server.Namespace(t)
	for _, table := range []struct {
		base, within string
		rules        []rule
	}{
		{workspace, "%s", configurationRules},
		{workspace, "%s", workspaceRules},
		{run, "configuration: {%s}", configurationRules},
		{run, "previous%s", []rule{{`RecordStore: {}`, "exactly one of s3, ssm and kubernetes"}}},
		{rotation, "%s", rotationRules},
		{rotation, "generate: {%s}", generateRules},
		{rotation, "%s", slotRules},
		{rotation, "%s", publishingRules},
	} {
		for _, r := range table.rules {
			made := object(t, namespace, table.base, fmt.Sprintf(table.within, r.spec))
			r.check(t, server.Client.Create(t.Context(), made, client.DryRunAll, client.FieldValidation("Strict")))
		}
	}
}

func TestAHostPathIsRefusedEvenWhereUnknownFieldsAreDropped(t *testing.T) {
	r := rule{volume(`name: a, hostPath: {path: /srv}`), "exactly one of emptyDir, configMap"}
	r.check(t, server.Client.Create(t.Context(), object(t, server.Namespace(t), workspace, r.spec), client.DryRunAll, client.FieldValidation("Ignore")))
}

func TestWhatIdentifiesAnObjectCannotChange(t *testing.T) {
	namespace := server.Namespace(t)
	for _, c := range []struct {
		base, before string
		rule
	}{
		{run, ``, rule{`digest: other`, "spec is immutable"}},
		{run, ``, rule{`configuration: {vars: [{name: a}]}`, "spec is immutable"}},
		{run, `configuration: {vars: [{name: a, value: 1}]}`, rule{`configuration: {vars: [{name: a, value: 2}]}`, "spec is immutable"}},
		{run, `configuration: {vars: [{name: a, value: {b: [1]}}]}`, rule{`digest: d`, accepted}},
		{rotation, ``, rule{`generate: null, suspend: true`, accepted}},
		{rotation, ``, rule{`secretKeyRef: {key: other}`, "what is rotated cannot change"}},
		{rotation, ``, rule{ephemeral, "what is rotated cannot change"}},
		{rotation, ephemeral, rule{`ephemeralResource: {workspace: other}`, "what is rotated cannot change"}},
	} {
		made := object(t, namespace, c.base, c.before)
		if err := server.Client.Create(t.Context(), made); err != nil {
			t.Fatal(err)
		}
		patch, err := yaml.YAMLToJSON([]byte("{metadata: {labels: {edited: edited}}, spec: {" + c.spec + "}}"))
		if err != nil {
			t.Fatal(err)
		}
		c.check(t, server.Client.Patch(t.Context(), made, client.RawPatch(types.MergePatchType, patch)))
	}
}

func TestDefaultsAreFilledIn(t *testing.T) {
	namespace := server.Namespace(t)
	for base, defaults := range map[string]map[string]string{
		workspace: {"spec.interval": "1h", "spec.timeout": "1h", "spec.source.interval": "1m", "spec.deletionPolicy": "Retain",
			"spec.approval": "Auto", "spec.drift": "Correct", "status.observedGeneration": "-1"},
		rotation: {"spec.generate.length": "32", "status.observedGeneration": "-1"},
		run:      {"status.phase": "Pending"},
		`{kind: SecretRotation, spec: {secretKeyRef: ` + key + `, verify: {` + verify + `}}}`: {"spec.verify.timeout": "2m"},
	} {
		made := object(t, namespace, base, "")
		if err := server.Client.Create(t.Context(), made); err != nil {
			t.Fatal(err)
		}
		for path, want := range defaults {
			if got, _, _ := unstructured.NestedFieldNoCopy(made.Object, strings.Split(path, ".")...); fmt.Sprint(got) != want {
				t.Errorf("%s %s = %v, want %s", made.GetKind(), path, got, want)
			}
		}
	}
}

// Client-side `kubectl apply` keeps a copy of the object in an annotation, and annotations may total 256 KiB.
func TestEachCRDFitsInAnAnnotation(t *testing.T) {
	for name, text := range crds(t) {
		if len(text) >= 256<<10 {
			t.Errorf("%s has %d bytes", name, len(text))
		}
	}
}

func crds(t *testing.T) map[string][]byte {
	t.Helper()
	dir, err := apiserver.CRDDirectory()
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string][]byte{}
	for _, plural := range []string{"workspaces", "runs", "secretrotations", "planpolicies", "clusterplanpolicies", "notifiers"} {
		if texts[plural], err = os.ReadFile(filepath.Join(dir, "silken.dev_"+plural+".yaml")); err != nil {
			t.Fatal(err)
		}
	}
	return texts
}
