# The Headlamp plugin. These targets need Node 20.11 or later, and npm.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

TOOL := node_modules/.bin/headlamp-plugin
# Headlamp's tooling is large, so all clones share one copy for each lock file.
MODULES := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kueuestack/headlamp-$(shell git hash-object package-lock.json)

.PHONY: build
build: modules
	$(TOOL) build

.PHONY: lint
lint: modules
	$(TOOL) format --check
	$(TOOL) lint
	$(TOOL) tsc

# The tests read recording.json, which `make test-headlamp` at the top of the repository writes.
# `headlamp-plugin test` runs the same vitest, but with a setup file that it cannot load through the link.
.PHONY: test
test: modules
	node_modules/.bin/vitest run --globals --no-cache --testTimeout=60000

.PHONY: modules
modules:
	@if [[ ! -e '$(MODULES)/installed' ]]; then \
		mkdir -p '$(MODULES)'; \
		cp .npmrc package.json package-lock.json '$(MODULES)'; \
		(cd '$(MODULES)'; npm ci --no-audit --no-fund; touch installed); \
	fi
	@if [[ "$$(readlink node_modules)" != '$(MODULES)/node_modules' ]]; then \
		rm -rf node_modules; \
		ln -s '$(MODULES)/node_modules' node_modules; \
	fi
