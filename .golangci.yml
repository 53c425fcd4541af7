version: "2"

run:
  build-tags: [googlesql, surroundings]
  timeout: 30m

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        pusher:
          files: ["${base-path}/pusher/**"]
          deny:
            - {pkg: waybill.invalid/functions, desc: the two sides meet only in shared/}
        seam:
          files:
            - "**/pusher/internal/{audit,catalog,config,estimate,part,plan,push,selection,state,status}/*.go"
            - "**/pusher/internal/source/*.go"
            - "**/pusher/internal/source/sourcetest/*.go"
          deny:
            - {pkg: github.com/jackc, desc: only an engine uses a driver}
            - {pkg: database/sql, desc: only an engine uses a driver}
            - {pkg: waybill.invalid/pusher/internal/source/postgres, desc: an engine is reached through package source}
        functions:
          files: ["${base-path}/functions/**"]
          deny:
            - {pkg: waybill.invalid/pusher, desc: the two sides meet only in shared/}
            - {pkg: github.com/jackc, desc: Google Cloud never connects to the database}
        shared:
          files: ["${base-path}/shared/**"]
          deny:
            - {pkg: waybill.invalid/pusher, desc: shared/ imports neither side}
            - {pkg: waybill.invalid/functions, desc: shared/ imports neither side}
        sandbox:
          files: ["**/shared/sandbox/**"]
          list-mode: lax
          allow: [waybill.invalid/shared/sandbox]
          deny:
            - {pkg: waybill.invalid, desc: "the sandbox judges the product, so it shares no code with it"}
        product:
          files: ["!$test", "!**/shared/sandbox/**", "!**/pusher/torture/**", "!**/sourcetest/**"]
          deny:
            - {pkg: waybill.invalid/shared/sandbox, desc: the product has one code path}
            - {pkg: github.com/duckdb, desc: only the sandbox uses cgo}
            - {pkg: C$, desc: only the sandbox uses cgo}
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -ST1000]
  exclusions:
    rules:
      # The sandbox repeats Google's messages, capitals and all.
      - {path: ^shared/sandbox/, text: "ST1005|error-strings"}
      # Test helpers take t first.
      - {path: _test\.go$, text: context-as-argument}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [waybill.invalid]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
