name: idpath
description: Check that each workload can sign in as its cloud identity, and annotate the lines that keep it from doing so
inputs:
  args:
    description: Paths and flags for idpath check, split at white space
    default: .
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
    - shell: bash
      working-directory: ${{ github.action_path }}
      run: CGO_ENABLED=0 go build -buildvcs=false -o "$RUNNER_TEMP/idpath" ./cmd/idpath
    - shell: bash
      env:
        ARGS: ${{ inputs.args }}
      run: |
        read -r -d '' -a args <<<"$ARGS" || true
        "$RUNNER_TEMP/idpath" check --format github "${args[@]}"
