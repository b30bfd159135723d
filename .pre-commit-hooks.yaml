- id: poolctl-lint
  name: poolctl lint
  description: Check HTCondor configuration, submit files, DAGs and pool inventories.
  entry: poolctl lint --no-pool --skip-unknown
  language: python
  types: [text]
  # Files that belong together must be checked in one run.
  require_serial: true
