---
pool_hostname: ""
pool_aliases: []
