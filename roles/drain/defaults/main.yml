---
pool_drain_seconds: 3600
pool_force: false
