---
argument_specs:
  main:
    short_description: Share a directory of the manager with the pool's other hosts
    options:
      pool_shared_directory:
        type: str
        default: ""
        description: An absolute path that the manager exports over NFS and the others mount at the same place.
      __pool_members:
        type: list
        elements: dict
        required: true
        description: Every host of the pool, with its name, address and roles. The installer sets it.
  remove:
    short_description: Stop exporting or mounting the directory, and keep its files
    options: {}
