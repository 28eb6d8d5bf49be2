version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 140
      tab-width: 4
    # Imports point down the layers of docs/design.md. Each rule denies the whole module, and allows what lies below.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["${base-path}/internal/base/**", "!$test"]
          deny: &module [{pkg: github.com/headcount/headcount/, desc: that is not in a lower layer}]
          allow: [&base github.com/headcount/headcount/internal/base]
        config:
          list-mode: lax
          files: ["${base-path}/config/**", "!$test"]
          deny: *module
          allow: [*base]
        servers:
          list-mode: lax
          files: ["${base-path}/internal/servers/**", "!$test"]
          deny: *module
          allow: [*base, &config github.com/headcount/headcount/config, &servers github.com/headcount/headcount/internal/servers]
        aggregators:
          list-mode: lax
          files: ["${base-path}/aggregators/**", "!$test"]
          deny: *module
          allow: [*base, *config]
        ingest:
          list-mode: lax
          files: ["${base-path}/ingest/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, &aggregators github.com/headcount/headcount/aggregators, &ingest github.com/headcount/headcount/ingest]
        sinks:
          list-mode: lax
          files: ["${base-path}/sinks/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, &sinks github.com/headcount/headcount/sinks]
        catalog:
          list-mode: lax
          files: ["${base-path}/internal/catalog/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, &catalog github.com/headcount/headcount/internal/catalog]
        query:
          list-mode: lax
          files: ["${base-path}/internal/query/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, &query github.com/headcount/headcount/internal/query]
        worker:
          list-mode: lax
          files: ["${base-path}/internal/worker/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, *catalog, *query, &worker github.com/headcount/headcount/internal/worker]
        web:
          list-mode: lax
          files: ["${base-path}/internal/web/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, *catalog, *query, &web github.com/headcount/headcount/internal/web]
        tools:
          list-mode: lax
          files: ["${base-path}/internal/tools/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, *catalog, *query, *worker, *web, &tools github.com/headcount/headcount/internal/tools]
        root:
          list-mode: lax
          files: ["${base-path}/*.go", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, *catalog, *query, *worker, *web]
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny: *module
          allow: [*base, *config, *servers, *aggregators, *ingest, *sinks, *catalog, *query, *worker, *web, *tools]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gci
    - gofmt
  settings:
    gci:
      sections: [standard, default, localmodule]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
