# Settings of crd-ref-docs, which writes docs/api.md from api/ and the template beside this file.
processor:
  ignoreTypes: ['(Workspace|SecretRotation|Run)List$']
  ignoreFields: ['TypeMeta$', '\.metadata$']
