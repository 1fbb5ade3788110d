- id: fieldtrace
  name: fieldtrace check
  description: Fails on a broken reference, contract or policy that the last commit does not have.
  language: rust
  entry: fieldtrace check
  args: [--base, HEAD]
  pass_filenames: false
