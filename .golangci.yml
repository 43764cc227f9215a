version: "2"

run:
  timeout: 30m

linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - errorlint
  - gocritic
  - misspell
  - nilerr
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - wastedassign
  settings:
    misspell:
      # The typos that the tests and the demo make on purpose.
      ignore-rules: [reserach, speach, trainig]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
    # Errors from closing what was only read, and from printing.
    - std-error-handling

formatters:
  enable:
  - gofmt
  - goimports
  settings:
    goimports:
      local-prefixes:
      - github.com/kueuestack/kueuestack

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
