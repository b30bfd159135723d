---
argument_specs:
  main:
    short_description: Checks the inventory and every host before any is changed, and plans the run.
    options:
      pool_min_free_mib:
        type: int
        description: The free space that pool_dir must have.
