---
pool_address: 192.168.56.211
