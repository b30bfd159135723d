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
      pool_firewall_parallel:
        type: bool
        default: false
        description: Opens TCP ports 1024 to 65535 between execute hosts, where MPI ranks listen.
      pool_gateway_networks:
        type: list
        elements: str
        default: []
        description: The networks to which a gateway opens the pool's port.
      pool_web_networks:
        type: list
        elements: str
        default: []
        description: The networks to which the manager opens the page's port.
      __pool_members:
        type: list
        elements: dict
        required: true
        description: Every host of the pool, with its name, address and roles. The installer sets it.
  remove:
    short_description: Take the pool's rules out of the firewall
    options: {}
