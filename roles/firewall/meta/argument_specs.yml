---
argument_specs:
  main:
    short_description: Open the pool's port to the pool's hosts
    options:
      pool_firewall:
        type: bool
        default: true
        description: Set it to false to leave the host's firewall alone.
      pool_port:
        type: int
        default: 9618
        description: The TCP port on which the daemons listen.
      __pool_members:
        type: list
        elements: dict
        required: true
        description: Every host of the pool, with its name, address and roles. The installer sets it.
  remove:
    short_description: Take the pool's rules out of the firewall
    options: {}
