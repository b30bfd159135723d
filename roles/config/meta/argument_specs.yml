---
argument_specs:
  main:
    short_description: Makes the working directories, and writes the configuration once it has been validated.
    options:
      pool_config:
        type: dict
        description: Any knobs. A host's are added to its groups' and the pool's.
      pool_policy:
        type: str
        choices: [dedicated, desktop]
        description: Whether a worker always runs jobs, or only while its owner is away.
      pool_workgroup:
        type: str
        description: The workgroup whose jobs a worker prefers.
      pool_memory_overcommit:
        type: float
        description: A worker offers its memory multiplied by this.
      pool_admin_email:
        type: str
        description: Turns on mail, and is where the daemons report trouble.
