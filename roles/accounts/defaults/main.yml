---
pool_uid: 113
pool_gid: 113
pool_users: []
pool_job_accounts: 0
# Above the ids that useradd hands out, and below systemd's dynamic users.
pool_reserved_uid: 60710
