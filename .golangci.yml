version: "2"

linters:
  default: standard
  enable:
    - bodyclose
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
