---
pool_backup: ""
