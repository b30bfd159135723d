---
argument_specs:
  main:
    short_description: Gives a gateway its first token key, its map, its bans and the authorities that it trusts.
    options:
      pool_gateway_map:
        type: list
        elements: dict
        description: Which local account each outside identity borrows.
        options:
          identity:
            type: str
            required: true
            description: A token's subject or a certificate's. It may hold *.
          account:
            type: str
            required: true
            description: An account on the gateway, usually one of pool_users.
          group:
            type: str
            description: The accounting group of the jobs.
      pool_gateway_bans:
        type: list
        elements: str
        description: Identities, addresses and networks that are refused.
      pool_gateway_authorities:
        type: list
        elements: str
        description: The PEM text of each trusted certificate authority, and of its revocation list.
