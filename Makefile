IMG ?= silken:dev
CONTAINER_TOOL ?= docker

# The same settings as the Dockerfile's, so that checks, tests and the image share one compile.
BUILD_FLAGS := -trimpath -gcflags=all=-dwarf=false
BASE_GOFLAGS := $(filter-out $(BUILD_FLAGS),$(shell go env GOFLAGS 2>/dev/null))
export GOFLAGS := $(BASE_GOFLAGS) $(BUILD_FLAGS)
export CGO_ENABLED := 0
# Most of a cold run is the compiler and the linters, which trade memory for a good deal of time.
export GOGC ?= 400
# The linter's cache remembers findings by absolute path, so one shared between checkouts reports another's files.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.cache/golangci-lint

BED_TEST_FLAGS := -count=1 -timeout 45m -parallel 4
AWS_TESTS := ^Test(AnAccessKeyAlternates|APasswordThatGoesThroughSecretsManager)
# conda-forge's OpenTofu has no destroy = false.
TESTS_APART := $(AWS_TESTS)$(if $(TOFU_VERSION),,|^TestASinkThatIsNeverDestroyed)
TESTED_PACKAGES = $(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' ./...)
CONCURRENT_PACKAGES = $(filter $(abspath $(dir $(shell grep -rlE --include='*.go' '^\s*go [a-z]|\.Go\b|"sync(/atomic)?"' api cmd controllers internal test \
	| xargs grep -L '^//go:build'))),$(TESTED_PACKAGES))
INTEGRATION_FILES = $(shell grep -rlE --include='*_test.go' '^//go:build .*integration' .)
# The tag only adds tests, so without their names the unit tests would run a second time.
INTEGRATION_TESTS = $(shell grep -hoP '^func \KTest\w+' $(INTEGRATION_FILES) | paste -sd '|')
SCRIPTS = $(shell grep -rlE '^.(!/| shellcheck shell)' .ci hack)

.PHONY: help generate image package up down demo ui bench test check-generated check-tidy vet lint test-unit test-integration test-e2e test-aws chaos

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

generate: ## Regenerate the deep-copy code, CRDs and RBAC, in config/ and in the chart.
	hack/generate

image: ## Build the image as IMG, with CONTAINER_TOOL (docker by default). IMAGE_FLAGS=--platform=linux/amd64,linux/arm64 builds both.
	$(CONTAINER_TOOL) build $(IMAGE_FLAGS) --tag $(IMG) .

package: ## Build the chart, install.yaml and the CLI in dist/. Takes IMG, VERSION, PLATFORMS and DIST.
	@IMG='$(IMG)' hack/package

up: ## Start the test bed, and install or update the operator in it. Needs root.
	@hack/bed/up

down: ## Stop the test bed and discard its data.
	@hack/bed/down

demo: up ## Run the demo in the test bed.
	@hack/with hack/demo

ui: ## Serve the web view of the test bed. Run `make demo` first.
	@hack/ui

bench: up ## Measure speed and size against their targets. BENCH_FLAGS=-help lists the cases and sizes.
	go build -tags integration -o .cache/bench/ ./cmd/silken ./test/bench
	hack/with .cache/bench/bench $(BENCH_FLAGS)

test: ## Run everything below up to test-e2e, as CI does. Needs root.
	@hack/test

check-generated: ## Fail if `make generate` changes anything.
	hack/generate --check

check-tidy: ## Fail if `go mod tidy` would change anything.
	go mod tidy -diff

vet: ## Run go vet, on tagged tests too.
	go vet -tags integration,e2e ./...

lint: ## Run golangci-lint, shellcheck and actionlint.
	hack/tool golangci-lint run ./...
	@hack/tool shellcheck --external-sources $(SCRIPTS)
	hack/tool actionlint -shellcheck 'hack/tool shellcheck' -pyflakes '' .github/workflows/*.yaml

# The race detector needs a second compile, which is quicker with no inlining. `make vet` has vetted it.
test-unit: ## Run the tests that need no bed, with the race detector in each package that has a goroutine or a lock.
	@test -n "$(CONCURRENT_PACKAGES)"
	go test -vet=off $(filter-out $(CONCURRENT_PACKAGES),$(TESTED_PACKAGES))
	CGO_ENABLED=1 GOFLAGS='$(BASE_GOFLAGS)' go test -race -vet=off -gcflags='all=-l -dwarf=false' $(CONCURRENT_PACKAGES)

test-integration: ## Run the tests that need the bed's tools and services. Run `make up` first.
	@hack/with go test -vet=off -tags integration $(BED_TEST_FLAGS) -run '^($(INTEGRATION_TESTS))$$' $(sort $(dir $(INTEGRATION_FILES)))

test-e2e: ## Run the tests of the installed operator. Run `make up` first.
	hack/bed/release >/dev/null
	hack/with go test -vet=off -tags e2e $(BED_TEST_FLAGS) -skip '$(TESTS_APART)' ./test/e2e/...

test-aws: ## Run the two end-to-end tests that take minutes each in the AWS provider. Run `make up` first.
	hack/with go test -vet=off -tags e2e $(BED_TEST_FLAGS) -run '$(AWS_TESTS)' ./test/e2e

chaos: ## Soak 20 Workspaces in 200 faults. Run `make up` first. CHAOS_FLAGS=-chaos.seed=2 plays another script.
	hack/with go test -tags e2e -count=1 -timeout 0 -v -run '^TestChaos' ./test/e2e -args -chaos.workspaces=20 -chaos.slots=8 -chaos.faults=200 -chaos.time=1h $(CHAOS_FLAGS)
