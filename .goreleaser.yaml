version: 2
project_name: idpath

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish powershell; do go run ./cmd/idpath completion $shell > completions/idpath.$shell; done'

builds:
  - main: ./cmd/idpath
    env: [CGO_ENABLED=0]
    # Go takes the version from the Git tag.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [README.md, completions/*]

checksum:
  name_template: checksums.txt

# The manifest needs each archive's checksum, so it is written to dist/krew, from where it can be submitted.
krews:
  - name: idpath
    skip_upload: true
    homepage: https://github.com/idpath/idpath
    short_description: Find why a pod cannot sign in to its cloud
    description: Follows the six links between a pod and its Azure, AWS or Google Cloud identity, and names the one that is broken.
    caveats: "Try: kubectl idpath check --live -w deploy/NAME"

release:
  draft: true
