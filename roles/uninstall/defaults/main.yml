---
pool_purge: false
