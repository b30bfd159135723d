---
# Hosts and groups are all that is required. docs/install.md lists every variable.
all:
  vars:
    ansible_user: admin  # root, or an account that may use sudo
    pool_domain: pool.example
    pool_users:
      - {name: user1, uid: 2001, workgroup: physics}
    # pool_java: true
    # pool_web: true
    # pool_packages: [openmpi-bin]
    pool_config:
      COLLECTOR_NAME: Example pool
  children:
    manager:
      hosts:
        c-head: {ansible_host: 192.0.2.10, pool_address: 192.0.2.10, pool_aliases: [c-nfs]}
    submit:
      hosts:
        c-head:
    execute:
      hosts:
        c-wn1: {ansible_host: 192.0.2.11, pool_address: 192.0.2.11, pool_workgroup: physics}
        c-wn2: {ansible_host: 192.0.2.12, pool_address: 192.0.2.12, pool_config: {NUM_CPUS: 4}}
