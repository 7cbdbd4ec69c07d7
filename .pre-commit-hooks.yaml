- id: handrail
  name: handrail
  description: Check what the commit adds for secrets and oversized files.
  entry: handrail git-hook run
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: 3.2.0

- id: handrail-files
  name: handrail (whole files)
  description: Check the whole of each file, as with `pre-commit run --all-files`.
  entry: handrail scan
  language: python
  require_serial: true
  types: [file]
