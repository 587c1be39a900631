- id: prespec-validate
  name: prespec validate
  description: Validate the staged specs. YAML without the key `prespec` is passed over.
  entry: python -P -m prespec.cli.hook
  language: python
  types: [yaml]
  require_serial: true

- id: prespec-review
  name: prespec review
  description: Refuse a commit that changes a record, or a locked spec without an amendment.
  entry: prespec review
  args: [--base, HEAD]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
