# One VERSION and one IMG drive everything that `make dist` writes.
VERSION ?= 0.1.0
IMG ?= ghcr.io/kueuestack/kueuestack:v$(VERSION)

# DIST is where `make dist` writes, and PLATFORMS are those of the plugin archives.
DIST ?= dist
PLATFORMS ?= linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64
# TRIMPATH=false reuses the everyday build cache, but the archives then depend on where the checkout is.
TRIMPATH ?= true

CONTAINER_TOOL ?= docker
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64

export CGO_ENABLED := 0

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
# The cluster tests each want the whole machine.
.NOTPARALLEL:

LDFLAGS := -X github.com/kueuestack/kueuestack/internal/version.version=v$(VERSION)
CONTROLLER_GEN := go tool -modfile=test/tools/codegen/go.mod controller-gen
GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT := bin/tools/golangci-lint-$(GOLANGCI_LINT_VERSION)

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^##@/ { printf "\n%s\n", substr($$0, 5) } /^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

##@ Develop

.PHONY: build
build: ## Build bin/manager and bin/kubectl-kueuestack.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

.PHONY: generate
generate: ## Regenerate deepcopy methods, CRDs, RBAC and the API reference.
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:artifacts:config=config/crd/bases
	$(CONTROLLER_GEN) rbac:roleName=manager-role paths='{./cmd/...,./internal/...}' output:rbac:artifacts:config=config/rbac

.PHONY: verify
verify: ## Fail if a generated file is stale. Changes nothing.
	@copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
	cp -R api cmd config docs internal test go.mod go.sum Makefile "$$copy"; \
	$(MAKE) --no-print-directory -C "$$copy" generate; \
	for dir in api cmd config docs internal test; do \
		diff -ru "$$dir" "$$copy/$$dir" || { echo "Generated files are stale: run 'make generate'." >&2; exit 1; }; \
	done

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run golangci-lint.
	$(GOLANGCI_LINT) run

# go test's -p limits compiling as well as running, so everything is compiled first, in parallel.
.PHONY: test
test: ## Run every test, one cluster at a time. `go test -short ./...` runs those that need none.
	go list -export -deps -test ./... >/dev/null
	go test -p 1 -count=1 -timeout 60m ./...
	go -C test/tools/argocd test -count=1 ./...

##@ Try

.PHONY: demo
demo: ## Start a local cluster, show the operator at work, and clean up.
	go run ./test/demo

.PHONY: sandbox-up
sandbox-up: ## Start a local cluster to play with, and print its kubeconfig.
	go run ./test/sandbox/cmd/sandbox up

.PHONY: sandbox-down
sandbox-down: ## Stop that cluster.
	go run ./test/sandbox/cmd/sandbox down

##@ Release

.PHONY: dist
dist: ## Write install.yaml, the OLM bundle and catalog, and the plugin archives to dist/.
	go run ./internal/tools/dist -version '$(VERSION)' -image '$(IMG)' -out '$(DIST)' -platforms '$(PLATFORMS)' -trimpath=$(TRIMPATH)

.PHONY: image
image: ## Build the manager's image, IMG, for this machine.
	$(CONTAINER_TOOL) build --build-arg VERSION='$(VERSION)' -t '$(IMG)' .

.PHONY: image-push
image-push: ## Build IMG for amd64 and arm64 with docker buildx, and push it.
	docker buildx build --push --platform '$(IMAGE_PLATFORMS)' --build-arg VERSION='$(VERSION)' -t '$(IMG)' .

# The cheapest source of the pinned version wins: PATH, then conda-forge, then the Go module.
$(GOLANGCI_LINT):
	@mkdir -p $(@D)
	@if [[ "$$(golangci-lint version --short 2>/dev/null)" == $(GOLANGCI_LINT_VERSION) ]]; then \
		ln -sf "$$(command -v golangci-lint)" $@; \
	elif command -v micromamba >/dev/null && \
		micromamba create -q -y -p "$(abspath $@).env" --override-channels -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION); then \
		ln -sf "$(abspath $@).env/bin/golangci-lint" $@; \
	else \
		echo "Building golangci-lint $(GOLANGCI_LINT_VERSION); this takes a few minutes, once."; \
		go -C test/tools/lint build -o "$(abspath $@)" github.com/golangci/golangci-lint/v2/cmd/golangci-lint; \
	fi
