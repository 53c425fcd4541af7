SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build test test-race test-sql lint demo clean

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
# Flags for `go test`, as in: make test TESTFLAGS='-run Late -v'
TESTFLAGS ?=

WITH_POSTGRES = PG_BIN=$$(shared/sandbox/postgres/ensure.sh); export PG_BIN;
RECORDING := $(CURDIR)/.cache/statements
LINT_VERSION := 2.16.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

build:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o bin/waybill ./pusher/cmd/waybill
	CGO_ENABLED=0 go build -buildvcs=false -o bin/function ./functions/cmd/function
	go build -buildvcs=false -ldflags -s -o bin/sandbox ./shared/sandbox/cmd/sandbox

# Only a run of all the tests leaves a recording that test-sql may reuse.
test: build
	rm -rf '$(RECORDING)' && mkdir -p '$(RECORDING)'
	$(WITH_POSTGRES) WAYBILL_BIN='$(CURDIR)/bin' SANDBOX_RECORD_DIR='$(RECORDING)' go test -count=1 -timeout 45m $(TESTFLAGS) ./...
	$(if $(TESTFLAGS),,touch '$(RECORDING)/complete')

# The short tests need no PostgreSQL and no built programs.
test-race:
	go test -short -race -count=1 $(TESTFLAGS) ./...

.cache/statements/complete: go.mod $(shell find pusher functions shared -name '*.go' 2>/dev/null)
	$(MAKE) test TESTFLAGS=

test-sql: .cache/statements/complete
	SANDBOX_RECORD_DIR='$(RECORDING)' go test -count=1 -timeout 30m -v -tags googlesql ./shared/sandbox/sqlcheck

lint: $(LINT)
	$(LINT) run
	go vet ./...
	CGO_ENABLED=0 go build ./pusher/... ./functions/...

$(LINT):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

demo: build
	$(WITH_POSTGRES) go run ./shared/sandbox/cmd/demo bin

clean:
	rm -rf bin dist .cache

include terraform/terraform.mk
include pusher/packaging/dist.mk
include pusher/torture/torture.mk
include pusher/e2e/live.mk
include pusher/e2e/surroundings.mk
include pusher/bench/bench.mk
