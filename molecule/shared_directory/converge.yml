---
- name: Share the directory
  hosts: all
  gather_facts: false
  vars_files: [vars.yml]
  roles: [firewall, shared_directory]
