---
pool_source: ""
pool_java: false
pool_packages: []
pool_upgrade_batch: 25%
