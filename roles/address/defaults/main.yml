---
pool_address_fixed: true
pool_address_interface: ""
pool_address_prefix: 0
pool_address_gateway: ""
pool_address_rollback_seconds: 90
