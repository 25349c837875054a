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
          files: ["**/internal/sym/**", "!$test"]
          deny: &layers
            - pkg: github.com/idpath/idpath/internal/
              desc: this layer may not import that one
        inventory:
          list-mode: lax
          files: ["**/internal/inventory/**", "**/internal/version/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        finding:
          list-mode: lax
          files: ["**/internal/finding/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        config:
          list-mode: lax
          files: ["**/internal/config/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/source/files
            - github.com/idpath/idpath/internal/source/manifest
          deny: *layers
        source:
          list-mode: lax
          files: ["**/internal/source/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/source$
            - github.com/idpath/idpath/internal/source/files
            - github.com/idpath/idpath/internal/source/manifest
            - github.com/idpath/idpath/internal/source/terraform/
          deny: *layers
        cloud:
          list-mode: lax
          files: ["**/internal/cloud/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        consumer:
          list-mode: lax
          files: ["**/internal/consumer/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        load:
          list-mode: lax
          files: ["**/internal/load/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/source
            - github.com/idpath/idpath/internal/consumer
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        trace:
          list-mode: lax
          files: ["**/internal/trace/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/consumer
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        rules:
          list-mode: lax
          files: ["**/internal/rules/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/trace
            - github.com/idpath/idpath/internal/consumer
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
          deny: *layers
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
          deny: *layers
        host:
          list-mode: lax
          files: ["**/internal/host/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
          deny: *layers
        live:
          list-mode: lax
          files: ["**/internal/live/**", "!$test"]
          deny:
            - {pkg: github.com/idpath/idpath/internal/cli, desc: this layer may not import that one}
            - {pkg: github.com/idpath/idpath/internal/report, desc: this layer may not import that one}
        probe:
          list-mode: lax
          files: ["**/internal/probe/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/host
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/rules
          deny: *layers
        emulator:
          list-mode: lax
          files: ["**/internal/emulator/**", "**/internal/sandbox/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
          deny: *layers
        rehearsal:
          list-mode: lax
          files: ["**/internal/rehearsal/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/emulator
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/rules
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/trace
          deny: *layers
        edit:
          list-mode: lax
          files: ["**/internal/edit/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
          deny: *layers
        repair:
          list-mode: lax
          files: ["**/internal/repair/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/rules
            - github.com/idpath/idpath/internal/trace
          deny: *layers
        fix:
          list-mode: lax
          files: ["**/internal/fix/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
            - github.com/idpath/idpath/internal/edit
            - github.com/idpath/idpath/internal/repair
            - github.com/idpath/idpath/internal/rules
            - github.com/idpath/idpath/internal/source/files
            - github.com/idpath/idpath/internal/trace
          deny: *layers
        generate:
          list-mode: lax
          files: ["**/internal/generate/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
            - github.com/idpath/idpath/internal/fix
            - github.com/idpath/idpath/internal/repair
            - github.com/idpath/idpath/internal/rules
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/source/files
            - github.com/idpath/idpath/internal/trace
          deny: *layers
        explain:
          list-mode: lax
          files: ["**/internal/explain/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
            - github.com/idpath/idpath/internal/rules
            - github.com/idpath/idpath/internal/shell
            - github.com/idpath/idpath/internal/trace
          deny: *layers
        admission:
          list-mode: lax
          files: ["**/internal/admission/**", "!$test"]
          allow:
            - github.com/idpath/idpath/internal/cloud
            - github.com/idpath/idpath/internal/finding
            - github.com/idpath/idpath/internal/inventory
            - github.com/idpath/idpath/internal/sym
            - github.com/idpath/idpath/internal/version
            - github.com/idpath/idpath/internal/report
            - github.com/idpath/idpath/internal/rules
            - github.com/idpath/idpath/internal/trace
          deny: *layers
        pure:
          list-mode: lax
          files: ["**/internal/cloud/**", "**/internal/consumer/**", "**/internal/trace/**", "**/internal/rules/**", "**/internal/repair/**", "**/internal/edit/**", "!$test"]
          deny:
            - {pkg: os, desc: this layer does no I/O}
            - {pkg: net/http, desc: this layer does no I/O}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
