---
argument_specs:
  main:
    short_description: Stops the daemons and takes away what the other roles put on a host.
    options:
      pool_purge:
        type: bool
        description: Also delete the queue, the history, the logs and the pool's own accounts.
