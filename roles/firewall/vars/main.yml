---
__pool_nfs_port: 2049
__pool_serves_nfs: >-
  {{ pool_shared_directory | default('', true) | length > 0
     and inventory_hostname in __pool_members | selectattr('roles', 'contains', 'manager') | map(attribute='name') }}
