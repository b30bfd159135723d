---
argument_specs:
  main:
    short_description: Stops a worker taking jobs, and waits for those that it is running.
    options:
      pool_drain_seconds:
        type: int
        description: How long running jobs get to finish before they are vacated, to run again.
      pool_force:
        type: bool
        description: Lets remove-node.yml remove a submit host whose queue is not empty.
