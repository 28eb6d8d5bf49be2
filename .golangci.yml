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
    # Imports point up the table of packages in docs/design.md.
    depguard:
      rules:
        counted:
          files: ["${base-path}/{config,aggregators,internal/metric,internal/kinds,internal/format}/**", "!$test"]
          deny:
            - {pkg: github.com/headcount/headcount/internal/servers, desc: this group touches no server}
            - {pkg: github.com/headcount/headcount/ingest, desc: this group touches no server}
            - {pkg: github.com/headcount/headcount/sinks, desc: this group touches no server}
        features:
          files: ["${base-path}/internal/{registry,sources,dedupe,letters,plan,rollup,retention,erasure,update,backup}/**", "!$test"]
          deny:
            - {pkg: github.com/headcount/headcount/internal/pipeline, desc: that runs the features}
            - {pkg: github.com/headcount/headcount/internal/query, desc: that reads the features}
        product:
          files: ["!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/headcount/headcount/test, desc: that is no part of the product}
        libraries:
          files: ["!${base-path}/{cmd,test,internal/cli}/**", "!$test"]
          deny:
            - {pkg: github.com/headcount/headcount/internal/cli, desc: only commands use that}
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
