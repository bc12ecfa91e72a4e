version: 2
project_name: context-bench

builds:
  - main: ./cmd/context-bench
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X contextbench/core.Version={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - internal/tokens/vocabularies/LICENSE # of tiktoken's vocabularies, which the binary carries
    format_overrides:
      - goos: windows
        formats: [zip]

# The project has no public home to publish to: a release is the archives and checksums in dist/.
release:
  disable: true
