version: "2"

run:
  timeout: 10m
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    thelper:
      test:
        begin: false # table entries take t, and are no helpers
    revive:
      rules:
        - name: blank-imports
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
    depguard:
      # Imports run one way: see docs/architecture.md. Each layer lists the layers that it may use.
      rules:
        sym:
          list-mode: lax
          files: ["**/internal/model/sym/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model/lazy
          deny: &layers
            - pkg: github.com/idpath/idpath/internal/
              desc: this layer may not import that one
        model:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
          deny: *layers
        cloud:
          list-mode: lax
          files: ["**/internal/cloud/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/shell
          deny: *layers
        edit:
          list-mode: lax
          files: ["**/internal/edit/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/edit/provider
          deny: *layers
        provider:
          list-mode: lax
          files: ["**/internal/edit/provider/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model/lazy
            - github.com/idpath/idpath/internal/model/sym
            - github.com/idpath/idpath/internal/model/version
          deny: *layers
        source:
          list-mode: lax
          files: ["**/internal/source/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/source
          deny: *layers
        repair:
          list-mode: lax
          files: ["**/internal/check/repair/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/edit
          deny: *layers
        check:
          list-mode: lax
          files: ["**/internal/check/*.go", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/check/repair
          deny: *layers
        kube:
          list-mode: lax
          files: ["**/internal/check/kube/**", "**/internal/check/wire/**", "**/internal/check/program/**", "**/internal/check/crosscloud/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/check$
            - github.com/idpath/idpath/internal/check/repair
            - github.com/idpath/idpath/internal/check/kube
            - github.com/idpath/idpath/internal/check/wire
          deny: *layers
        clouds:
          list-mode: lax
          files: ["**/internal/check/azurecheck/**", "**/internal/check/awscheck/**", "**/internal/check/gcpcheck/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/check$
            - github.com/idpath/idpath/internal/check/repair
            - github.com/idpath/idpath/internal/check/kube
            - github.com/idpath/idpath/internal/check/wire
            - github.com/idpath/idpath/internal/check/program
            - github.com/idpath/idpath/internal/check/crosscloud
          deny: *layers
        jobs:
          list-mode: lax
          files: ["**/internal/check/jobcheck/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/check
          deny: *layers
        catalog:
          list-mode: lax
          files: ["**/internal/check/catalog/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/check
          deny: *layers
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/source
            - github.com/idpath/idpath/internal/check
            - github.com/idpath/idpath/internal/engine
          deny: *layers
        change:
          list-mode: lax
          files: ["**/internal/change/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/source
            - github.com/idpath/idpath/internal/check
            - github.com/idpath/idpath/internal/engine
            - github.com/idpath/idpath/internal/change/effect
          deny: *layers
        explain:
          list-mode: lax
          files: ["**/internal/explain/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/check
          deny: *layers
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/shell
          deny: *layers
        host:
          list-mode: lax
          files: ["**/internal/signin/host/**", "**/internal/signin/emulator/**", "**/internal/signin/sandbox/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
          deny: *layers
        signin:
          list-mode: lax
          files: ["**/internal/signin/probe/**", "**/internal/signin/rehearsal/**", "**/internal/signin/admission/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/model
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/check
            - github.com/idpath/idpath/internal/report
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/signin
          deny: *layers
        pure:
          list-mode: lax
          files: ["**/internal/cloud/**", "**/internal/check/**", "**/internal/edit/**", "!$test"]
          deny:
            - {pkg: os, desc: this layer does no I/O}
            - {pkg: net/http, desc: this layer does no I/O}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
