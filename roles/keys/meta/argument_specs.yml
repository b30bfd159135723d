---
argument_specs:
  main:
    short_description: Gives each host a key of its own, and a certificate from the manager that names it and its roles.
    options: {}
