---
argument_specs:
  main:
    short_description: Checks ports, daemons and slots, runs a job on every worker, and prints one table.
    options:
      pool_verify_seconds:
        type: int
        description: How long each check may wait.
