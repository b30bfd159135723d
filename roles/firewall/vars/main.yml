---
__pool_nfs_port: 2049
__pool_own_roles: "{{ __pool_members | selectattr('name', 'eq', inventory_hostname) | map(attribute='roles') | flatten }}"
__pool_serves_nfs: "{{ pool_shared_directory | default('', true) | length > 0 and 'manager' in __pool_own_roles }}"
__pool_worker_addresses: "{{ __pool_members | selectattr('roles', 'contains', 'execute') | map(attribute='address') }}"
__pool_extra_openings:
  - role: execute
    opening: {networks: "{{ __pool_worker_addresses if pool_firewall_parallel | bool else [] }}", port: 1024, last: 65535}
  - role: gateway
    opening: {networks: "{{ pool_gateway_networks }}", port: "{{ pool_port }}"}
  - role: manager
    opening:
      networks: "{{ pool_web_networks if pool_web | default(false) | bool else [] }}"
      port: "{{ __pool_web_port | default(0) }}"
