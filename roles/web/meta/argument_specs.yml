---
argument_specs:
  main:
    short_description: Serves the read-only page from the manager, under an account and a unit of its own.
    options:
      pool_web:
        type: bool
        description: Whether the manager serves the page.
      pool_web_listen:
        type: str
        description: The IPv4 address that the page listens on. It asks for no password.
