---
argument_specs:
  main:
    short_description: Puts a backup's queue, accounts and keys on a host whose daemons are stopped.
    options:
      pool_backup:
        type: str
        description: The file on the controller that `poolctl backup` wrote.
