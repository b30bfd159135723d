---
pool_config: {}
pool_policy: dedicated
pool_workgroup: ""
pool_memory_overcommit: 1
pool_admin_email: ""
