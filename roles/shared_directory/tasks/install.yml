---
- name: Learn the host's family and package manager
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, pkg_mgr]

- name: Refresh the package lists
  ansible.builtin.apt:
    update_cache: true
  when: ansible_facts.pkg_mgr == 'apt'

- name: Install NFS
  ansible.builtin.package:
    name: "{{ __pool_nfs_packages[ansible_facts.os_family]['client' if __pool_nfs_mounts else 'server'] }}"

- name: Set up this host's side of the shared directory
  pool_nfs_share: {}
  register: __pool_nfs
  failed_when: __pool_nfs is failed or __pool_nfs.lacks_nfs
