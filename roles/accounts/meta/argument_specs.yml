---
argument_specs:
  main:
    short_description: Makes the condor account, the pool's users, and the accounts reserved for jobs.
    options:
      pool_uid:
        type: int
        description: The uid of the condor account.
      pool_gid:
        type: int
        description: The gid of the condor account.
      pool_users:
        type: list
        elements: dict
        description: Users to make on every host, with the same ids.
        options:
          name:
            type: str
            required: true
            description: The login name.
          uid:
            type: int
            description: By default the uid that the user has on some host, or else one that is free on all.
          gid:
            type: int
            description: The id of the user's own group; by default the same as the uid.
          workgroup:
            type: str
            description: The group that the user's jobs are counted under.
      pool_job_accounts:
        type: int
        description: How many accounts a worker reserves for users it does not know. 0 means one a core, and at least 8.
      pool_reserved_uid:
        type: int
        description: The id of condor-verify. The job accounts take the ids that follow it, and condor-web the one before.
