# The state that S3 refused to Workspace shop/app, in bucket tofu-state under the key shop/app.tfstate.
# It is not encrypted. Its lineage is 11d54369-47e9-b576-dcdc-b22918678187 and its serial 3; S3 had serial 1.
# Its resources:
#   probe_secret.db, with id BXDVZHDYSRJ6LFH3JGCB7KSNNI
#   probe_secret.new, with id F54QTBKW4PMMYLNPNRWZOTBJGU
apiVersion: v1
data:
  journal: bnVsbA==
  location: c2lsa2VuLXJlY29yZC0zYTA0NWNkZDMwMWZmMTc0NzhmNA==
  part: H4sIAAAAAAAA/7yTUU/bMBSF3/czzrNbME2bNo8dAlagY8DGoESRE98VC8epbKdoivLfJ6cLbJMmxAtPuffck3tPPikNtmSdqgySiMGTteJHZcvsWQUfcj4cg8GRVUIjGTFoZUisKUy5HEejyWwQxTQb5ON4MpCFLAb5wcGMTyfxlE9jMFS139TeIWlaBkuuqm1BDsmqQVnJsKgURqxJgsH/3ARhY6ucMkeFJQ8GI8qgyhwsjLZKkt25unJ1D6f0I5mhJ+f3dvVet+MeKRiUcV6Y/qgrHqgUL1+5zyC8tyqvfXA0UBIJ5t8Pv92dHN5eXS4mZ0cno8Xxx3l8erVcfgKDFjlpJKbW+u90PSfOsBW6pt7TNdlT9W//koK34W3jlFdbyv4MtFo1PZc1+W6E5/W/n23KXneF+22atmnL3ore0NM7sj8aR1+u56c30cX5+e3Z8mJ5eXP3+Xq+OP76H/a7eD38/TfDD/p78k8ZigcqHjNLrtbh3+gSfPgVAAD//5AkDO6SAwAA
  parts: MQ==
  serial: MQ==
kind: Secret
metadata:
  creationTimestamp: '2026-12-29T04:26:15Z'
  labels:
    app.kubernetes.io/component: rescue
    app.kubernetes.io/managed-by: silken
    silken.dev/workspace: app
  name: silken-rescue-app-0
  namespace: shop
  uid: 47c96611-3cdd-4436-858e-3ee2aff9aeb7
type: Opaque
