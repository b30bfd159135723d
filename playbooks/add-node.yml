---
# Installs the hosts that are new to the inventory. Unlike site.yml, it never restarts a host that is in the pool.
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: add

- name: Install
  ansible.builtin.import_playbook: parts/install.yml

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml
