---
# Set __pool_purpose when importing this. Later plays use the group reached_hosts.
- name: Check the inventory
  hosts: all:localhost  # so that an empty inventory is checked too
  gather_facts: false
  tasks:
    - name: Check the groups and variables
      pool_inventory:
      run_once: true

- name: Check every host before changing any
  hosts: manager:submit:execute
  gather_facts: false
  become: "{{ not __pool_is_personal }}"
  roles: [settings, preflight]
