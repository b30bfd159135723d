---
pool_root_trust: false
