version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [errcheck], source: '\.Close\(\)'} # the preset misses a Close that is a field
formatters:
  enable: [gofmt]
