- id: idpath
  name: idpath
  description: Check that each workload can sign in as its cloud identity
  language: golang
  entry: idpath check
  # A path runs through several files, so the whole repository is checked.
  pass_filenames: false
  files: \.(tf|tofu|tfvars|ya?ml|json|tpl|tftpl)$
