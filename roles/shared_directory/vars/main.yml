---
__pool_nfs_server: "{{ __pool_members | selectattr('roles', 'contains', 'manager') | first }}"
__pool_nfs_mounts: "{{ pool_shared_directory | default('', true) | length > 0 and inventory_hostname != __pool_nfs_server.name }}"
__pool_nfs_packages:
  Debian: {server: nfs-kernel-server, client: nfs-common}
  RedHat: {server: nfs-utils, client: nfs-utils}
