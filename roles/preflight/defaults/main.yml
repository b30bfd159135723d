---
pool_min_free_mib: 300
