---
pool_web: false
pool_web_listen: 127.0.0.1
