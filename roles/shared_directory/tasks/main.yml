---
- name: Share the directory
  module_defaults:
    pool_nfs_share:
      path: "{{ pool_shared_directory | default('', true) }}"
      server: "{{ __pool_nfs_server.address if __pool_nfs_mounts else '' }}"
      clients: "{{ __pool_members | rejectattr('name', 'eq', __pool_nfs_server.name) | map(attribute='address') }}"
  block:
    - name: Export the directory, or withdraw an earlier share
      ansible.builtin.include_tasks: share.yml
      when: not __pool_nfs_mounts

    - name: Mount the directory
      ansible.builtin.include_tasks: share.yml
      when: __pool_nfs_mounts
