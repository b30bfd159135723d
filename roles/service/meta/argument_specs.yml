---
argument_specs:
  main:
    short_description: Runs the daemons, under systemd unless the pool is personal, reloading or restarting as needed.
    options: {}
