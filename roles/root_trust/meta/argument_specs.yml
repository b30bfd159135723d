---
argument_specs:
  main:
    short_description: Lets root on the manager log in to the other hosts, and never the other way.
    options:
      pool_root_trust:
        type: bool
        description: Whether root on the manager may ssh to every host of the pool.
