version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - unconvert
    - revive
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
