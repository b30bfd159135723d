---
- name: Set up this host's side of the shared directory
  pool_nfs_share: {}
  register: __pool_nfs

- name: Install NFS first
  ansible.builtin.include_tasks: install.yml
  when: __pool_nfs.lacks_nfs and not ansible_check_mode
