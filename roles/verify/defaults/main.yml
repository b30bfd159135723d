---
pool_verify_seconds: 60
