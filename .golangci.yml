version: "2"

run:
  build-tags: [integration, e2e]
  tests: true
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # The operator, the runner and the CLI share api and internal/core, and never import each other.
    depguard:
      rules:
        api:
          files: ['**/api/**', '!$test']
          deny:
            - {pkg: github.com/silken-operator/silken/controllers}
            - {pkg: github.com/silken-operator/silken/internal}
        core:
          files: ['**/internal/core/**', '!$test']
          deny:
            - {pkg: github.com/silken-operator/silken/controllers}
            - {pkg: github.com/silken-operator/silken/internal/cli}
            - {pkg: github.com/silken-operator/silken/internal/operator}
            - {pkg: github.com/silken-operator/silken/internal/runner}
        operator:
          files: ['**/controllers/**', '**/internal/operator/**', '!$test']
          deny:
            - {pkg: github.com/silken-operator/silken/internal/cli}
            - {pkg: github.com/silken-operator/silken/internal/runner}
        runner:
          files: ['**/internal/runner/**', '!$test']
          deny:
            - {pkg: github.com/silken-operator/silken/controllers}
            - {pkg: github.com/silken-operator/silken/internal/cli}
            - {pkg: github.com/silken-operator/silken/internal/operator}
        cli:
          files: ['**/internal/cli/**', '!$test']
          deny:
            - {pkg: github.com/silken-operator/silken/controllers}
            - {pkg: github.com/silken-operator/silken/internal/operator}
            - {pkg: github.com/silken-operator/silken/internal/runner}
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocyclo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/silken-operator/silken]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
