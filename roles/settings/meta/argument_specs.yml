---
argument_specs:
  main:
    short_description: The variables and paths that the other roles share. It has no tasks.
    options:
      pool_personal:
        type: bool
        description: Install a personal pool on this machine, without root or systemd.
      pool_engine:
        type: str
        choices: [pool-daemons, htcondor]
        description: Whose daemons run the pool, this project's or the distribution's HTCondor.
      pool_dir:
        type: str
        description: The directory that holds the pool on every host.
      pool_port:
        type: int
        description: The pool's one TCP port.
      pool_domain:
        type: str
        description: The DNS domain of hosts that are named without one, and the pool's UID_DOMAIN.
      pool_node:
        type: list
        elements: str
        description: The hosts that remove-node.yml removes.
