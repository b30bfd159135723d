---
pool_domain: lab.test
pool_config:
  # A container sees the whole machine's cores and memory.
  NUM_CPUS: 2
  MEMORY: 1024
