VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX   ?= $(HOME)/.local
FUZZTIME ?= 30s
# More flags for go test, such as TESTFLAGS='-run Resume -v'.
TESTFLAGS ?=
# The system tests' large downloads, kept from one checkout to the next.
export TEST_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/launcher-tests

GOLANGCI_VERSION := v2.15.0
GOLANGCI := .tools/bin/golangci-lint
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5

# Never from Go's cache: it does not know that the tests build the launcher.
# Four at a time even on two cores, as many tests mostly wait. `make lint` vets.
# The compiler and the tests may trade memory for time, and need not sleep as they exit.
GO_TEST := GOGC=400 GORACE=atexit_sleep_ms=0 go test -race -count=1 -vet=off -parallel 4 -timeout 25m
NPM_CI  := npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error

# What the tests run is built once, here, and not again by each test package.
TEST_BIN   := $(CURDIR)/.tools/test-bin
TEST_BUILD := GOGC=400 go build -buildvcs=false -ldflags=-w
TEST_ENV   := TEST_PROGRAMS="$(TEST_BIN)" TEST_LAUNCHER="$(or $(TEST_LAUNCHER),$(TEST_BIN)/race/launcher)" \
	TEST_INSPECTOR="$(or $(TEST_LAUNCHER),$(TEST_BIN)/launcher)"

# Three packages of three tests keep two cores busy while some packages wait for their last test.
PACKED        := -p 3 -parallel 3
LONGEST_FIRST := ./test/conformance ./test/e2e/claude ./test/... ./...

# Simulations only compute, and take ten times as long under the race detector.
SIMULATION := TestSimulated
SIMULATING  = $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir=node_modules '^func $(SIMULATION)' .)))

CLIS       := tools/node_modules/.package-lock.json
CODE_LISTS := tools/sdks/node_modules/.package-lock.json
NODE_TOOLS := clients/node/node_modules/.package-lock.json
SDKS       := test/bench/node_modules/.package-lock.json
CCUSAGE    := test/bench/ccusage/node_modules/.package-lock.json

.PHONY: help build install dist demo test test-programs test-variants lint apidiff test-system image-test bench chaos witness fuzz compat tools clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/launcher
	scripts/build.sh $(VERSION) bin/launcher

install: build ## Install the launcher and its shell completions under PREFIX (~/.local)
	scripts/install.sh "$(DESTDIR)$(PREFIX)"

dist: ## Build reproducible release archives in dist/
	rm -rf dist
	scripts/dist.sh $(VERSION) dist

demo: build $(CLIS) ## Show a fallback on the real CLIs; needs no account
	@scripts/need.sh demo
	@TEST_LAUNCHER="$(CURDIR)/bin/launcher" go run ./test/demo

test-programs: $(CLIS)
	@scripts/need.sh test
	$(TEST_BUILD) -race -o "$(TEST_BIN)/race/" ./cmd/launcher
	$(TEST_BUILD) -o "$(TEST_BIN)/" ./cmd/launcher ./test/fakecli ./test/mcpserver

test: test-programs $(CODE_LISTS) ## Run the tests that need no root; TESTFLAGS='-run Resume' picks some
	$(TEST_ENV) $(GO_TEST) $(PACKED) -skip '^$(SIMULATION)' $(TESTFLAGS) $(LONGEST_FIRST)
	go test -count=1 -vet=off -run '^$(SIMULATION)' $(TESTFLAGS) $(SIMULATING)
	cd clients/node && npm test

test-variants: test-programs ## Run the other scenarios on the older Claude Code, and in a pseudo-terminal
	$(TEST_ENV) $(GO_TEST) $(PACKED) $(TESTFLAGS) ./test/conformance ./test/e2e/claude -variants

lint: apidiff .tools/golangci-lint-$(GOLANGCI_VERSION) $(NODE_TOOLS) $(SDKS) ## Lint and vet the Go and the JavaScript
	$(GOLANGCI) run
	go vet -tags system ./...
	GOOS=darwin go vet ./...
	go mod tidy -diff
	cd clients/node && npm run lint && npm run typecheck
	clients/node/node_modules/.bin/eslint --max-warnings 0 test
	clients/node/node_modules/.bin/tsc -p test/bench

apidiff: .tools/apidiff-$(APIDIFF_VERSION) ## Check that the public Go API is compatible with the release's
	scripts/apidiff.sh .tools/bin/apidiff

test-system: $(CLIS) ## Run the tests that need root, such as those of Kubernetes and the image
	@scripts/need.sh test system image
	$(GO_TEST) -tags system $(TESTFLAGS) ./test/system
	$(GO_TEST) -tags system -run Disk $(TESTFLAGS) ./test/chaos

image-test: $(CLIS) ## Build Dockerfile.base and do real runs inside it; needs root
	@scripts/need.sh test image
	$(GO_TEST) -tags system -run '^TestImage' $(TESTFLAGS) ./test/system

bench: build $(CLIS) $(SDKS) $(CCUSAGE) ## Measure the launcher beside the vendors' SDKs; BENCHFLAGS=-h lists options
	@TEST_LAUNCHER="$(CURDIR)/bin/launcher" go run ./test/bench $(BENCHFLAGS)

chaos: $(CLIS) ## Audit the ledger after random kills and full disks; CHAOSFLAGS=-h lists options
	go run ./test/chaos $(CHAOSFLAGS)

witness: $(CLIS) ## Audit the events of randomly disturbed CLIs; WITNESSFLAGS=-h lists options
	go run ./test/witness $(WITNESSFLAGS)

fuzz: ## Run every fuzz target for FUZZTIME (30s), on a core of its own
	scripts/fuzz.sh $(FUZZTIME)

compat: $(CLIS) $(CODE_LISTS) ## Test other CLI versions: make compat CLAUDE=latest CODEX=0.180.0
	@scripts/need.sh test
	scripts/compat.sh "$(CLAUDE)" "$(CODEX)" $(TESTFLAGS)

tools: $(CLIS) $(CODE_LISTS) ## Fetch the pinned CLIs and SDKs into tools/

clean: ## Remove what was built and fetched
	rm -rf bin dist .tools tools/node_modules tools/sdks/node_modules clients/node/node_modules test/bench/node_modules test/bench/ccusage/node_modules

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && $(NPM_CI)
	@touch $@

.tools/golangci-lint-$(GOLANGCI_VERSION):
	GOBIN="$(CURDIR)/.tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	@touch $@

.tools/apidiff-$(APIDIFF_VERSION):
	GOBIN="$(CURDIR)/.tools/bin" go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	@touch $@
