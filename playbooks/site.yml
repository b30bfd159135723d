---
# Brings every host into line with the inventory, and verifies the pool.
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: install

- name: Install
  ansible.builtin.import_playbook: parts/install.yml

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml
