---
pool_domain: lab.test
pool_config:
  # A container sees the whole machine's cores and memory.
  NUM_CPUS: 2
  MEMORY: 1024
# Root may not submit jobs: log in, then `su - user1`.
pool_users:
  - {name: user1, uid: 2001}
