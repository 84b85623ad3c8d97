# Rotates a PostgreSQL password every month with no failed login. Two login roles take turns, and both act as
# one owner, so it does not matter which of them made a table. `make demo` runs this under load.
#
# Create these first, in the same namespace:
#   Secret aws       AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, for the state
#   Secret postgres  PGHOST, PGPORT, PGUSER, PGPASSWORD, PGSSLMODE, for a user who may manage roles and databases
# Deployment api reads DATABASE_URL from Secret db, which Silken makes.
#
# To rotate now:
#   kubectl annotate --overwrite secretrotation db silken.dev/requested-at="$(date +%s)"
apiVersion: silken.dev/v1alpha1
kind: Workspace
metadata:
  name: db
spec:
  source:
    inline:
      main.tf: |
        terraform {
          required_providers {
            postgresql = { source = "cyrilgdn/postgresql", version = "~> 1.26" }
          }
        }

        variable "password_a" {
          type      = string
          ephemeral = true
        }

        variable "password_b" {
          type      = string
          ephemeral = true
        }

        resource "postgresql_role" "owner" {
          name = "shop_owner"
        }

        resource "postgresql_database" "app" {
          name  = "shop"
          owner = postgresql_role.owner.name
        }

        resource "postgresql_role" "a" {
          name                = "shop_a"
          login               = true
          roles               = [postgresql_role.owner.name]
          assume_role         = postgresql_role.owner.name
          password_wo         = var.password_a
          password_wo_version = "1"
        }

        resource "postgresql_role" "b" {
          name                = "shop_b"
          login               = true
          roles               = [postgresql_role.owner.name]
          assume_role         = postgresql_role.owner.name
          password_wo         = var.password_b
          password_wo_version = "1"
        }
  ephemeralVars:
    - {name: password_a, secretKeyRef: {name: db-slots, key: a}}
    - {name: password_b, secretKeyRef: {name: db-slots, key: b}}
  envFrom:
    - secretRef: {name: aws}
    - secretRef: {name: postgres}
  state:
    s3:
      # With no bucket, state goes to the operator's default one, at <namespace>/db.tfstate.
      stateTags: {team: platform}
---
# Logs in as the application does. In place of Secret db, it is given the value to check.
apiVersion: v1
kind: PodTemplate
metadata:
  name: db-login
template:
  spec:
    automountServiceAccountToken: false
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    containers:
      - name: app
        # Any program that logs in once, and exits with 0 if that worked.
        image: registry.example.com/api:1
        args: [check]
        env: [{name: DATABASE_URL, valueFrom: {secretKeyRef: {name: db, key: DATABASE_URL}}}]
        resources: {requests: {cpu: 20m}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: silken.dev/v1alpha1
kind: SecretRotation
metadata:
  name: db
spec:
  secretKeyRef: {name: db, key: password}
  slots:
    - {name: a, secretKeyRef: {name: db-slots, key: a}, data: {username: shop_a}}
    - {name: b, secretKeyRef: {name: db-slots, key: b}, data: {username: shop_b}}
  generate: {length: 32, require: [Digit, Upper, Lower, Symbol]}
  templates:
    DATABASE_URL: "postgres://{{ .username }}:{{ .password | urlEscape }}@postgres.example.com:5432/shop"
  workspaces: [db]
  verify: {podTemplateRef: {name: db-login}}
  restart: [{kind: Deployment, name: api}]
  rollbackAfter: 15m
  schedule: "0 3 1 * *"
