---
argument_specs:
  main:
    short_description: Makes a cloned host a host of its own.
    options: {}
