---
pool_personal: false
pool_engine: pool-daemons
pool_dir: /usr/local/condor
pool_port: 9618
pool_domain: ""
pool_node: []
