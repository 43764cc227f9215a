name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        targets: [verify lint lint-headlamp, test test-browser test-headlamp, dist image HEADLAMP=true]
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
        cache: false
    # A cache for each job, since each builds something different.
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cache/go-build
          ~/go/pkg/mod
        key: go-${{ matrix.targets }}-${{ hashFiles('**/go.sum') }}
    - uses: actions/setup-node@v4
      with:
        node-version: 20
    # The Headlamp plugin's tooling, which make installs only if it is not here.
    - uses: actions/cache@v4
      with:
        path: ~/.cache/kueuestack/headlamp-*
        key: headlamp-${{ hashFiles('cmd/headlamp-plugin/package-lock.json') }}
    # With micromamba, Kubernetes, etcd, Helm and the linter are downloaded in place of being built.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - run: make ${{ matrix.targets }}
