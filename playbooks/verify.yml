---
# Verifies the pool and changes nothing.
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: verify

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml
