---
pool_firewall: true
pool_port: 9618
pool_firewall_parallel: false
pool_gateway_networks: []
pool_web_networks: []
