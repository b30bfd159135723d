---
argument_specs:
  main:
    short_description: Sets the hostname, and makes every host known to the others by name and SSH key.
    options:
      pool_hostname:
        type: str
        description: The host's name, if it is not the one that the inventory uses.
      pool_aliases:
        type: list
        elements: str
        description: Other names for the host in everyone's /etc/hosts.
