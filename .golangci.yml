version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
