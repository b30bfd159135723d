---
- name: Open the pool's port
  hosts: all:!c-wn4
  gather_facts: false
  vars_files: [vars.yml]
  roles: [firewall]
