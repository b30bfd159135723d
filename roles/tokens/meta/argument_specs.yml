---
argument_specs:
  main:
    short_description: Gives each HTCondor host a token that is limited to its roles. The signing key stays on the manager.
    options: {}
