version: "2"

run:
  build-tags: [kinds, installers]

linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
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
    # The direction of imports, which docs/architecture.md explains.
    depguard:
      rules:
        text:
          files: ["**/internal/text/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/cluster
          - pkg: github.com/kueuestack/kueuestack/internal/kueue
          - pkg: github.com/kueuestack/kueuestack/internal/diagnose
          - pkg: github.com/kueuestack/kueuestack/internal/stack
          - pkg: github.com/kueuestack/kueuestack/internal/controller
          - pkg: github.com/kueuestack/kueuestack/internal/plugin
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/kueue
          - pkg: github.com/kueuestack/kueuestack/internal/diagnose
          - pkg: github.com/kueuestack/kueuestack/internal/stack
          - pkg: github.com/kueuestack/kueuestack/internal/controller
          - pkg: github.com/kueuestack/kueuestack/internal/plugin
        kueue:
          files: ["**/internal/kueue/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/diagnose
          - pkg: github.com/kueuestack/kueuestack/internal/stack
          - pkg: github.com/kueuestack/kueuestack/internal/controller
          - pkg: github.com/kueuestack/kueuestack/internal/plugin
          - {pkg: github.com/kueuestack/kueuestack/internal/text/prose, desc: the model words nothing}
          - {pkg: github.com/kueuestack/kueuestack/api, desc: the model has no reason strings}
        diagnose:
          files: ["**/internal/diagnose/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/stack
          - pkg: github.com/kueuestack/kueuestack/internal/controller
          - pkg: github.com/kueuestack/kueuestack/internal/plugin
        stack:
          files: ["**/internal/stack/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/diagnose
          - pkg: github.com/kueuestack/kueuestack/internal/controller
          - pkg: github.com/kueuestack/kueuestack/internal/plugin
        controller:
          files: ["**/internal/controller/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/plugin
        plugin:
          files: ["**/internal/plugin/**", "!$test"]
          deny:
          - pkg: github.com/kueuestack/kueuestack/internal/controller
        pure:
          files:
          - "**/internal/text/**"
          - "**/internal/kueue/**"
          - "**/internal/diagnose/**"
          - "**/internal/stack/**"
          - "**/internal/plugin/plan/**"
          - "**/internal/plugin/lint/**"
          - "**/internal/plugin/importer/**"
          - "!$test"
          deny:
          - {pkg: github.com/kueuestack/kueuestack/internal/cluster/observe, desc: what decides has no client}
          - {pkg: k8s.io/client-go, desc: what decides has no client}
          - {pkg: sigs.k8s.io/controller-runtime, desc: what decides has no client}
        product:
          files: ["**/internal/**", "!$test"]
          deny:
          - {pkg: sigs.k8s.io/kueue/pkg, desc: Kueue's own packages are the oracle of the tests}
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
