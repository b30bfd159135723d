---
pool_firewall: true
pool_port: 9618
