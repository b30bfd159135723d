---
pool_source: ""
pool_upgrade_batch: 25%
