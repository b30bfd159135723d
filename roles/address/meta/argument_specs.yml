---
argument_specs:
  main:
    short_description: Make pool_address the host's fixed address
    options:
      pool_address:
        type: str
        description: The host's IPv4 address in the pool. Without it, the host's network is left alone.
      pool_address_fixed:
        type: bool
        default: true
        description: Set it to false where DHCP always gives the same address, as in most clouds.
      pool_address_interface:
        type: str
        default: ""
        description: The interface to change. By default, the one that is already on pool_address's network.
      pool_address_prefix:
        type: int
        default: 0
        description: The network's prefix length, such as 24. By default, the interface's present one.
      pool_address_gateway:
        type: str
        default: ""
        description: The default gateway to set when the address changes. By default, the interface's present one.
      pool_address_rollback_seconds:
        type: int
        default: 90
        description: How long the host waits for the controller before it goes back to its old settings.
