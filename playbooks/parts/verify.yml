---
- name: Verify the pool
  hosts: reached_hosts
  gather_facts: false
  become: "{{ not __pool_is_personal }}"
  roles: [settings, verify]
