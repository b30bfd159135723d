---
# Set __pool_purpose when importing this. Later plays use the group reached_hosts.
- name: Check the inventory
  hosts: all:localhost  # so that an empty inventory is checked too
  gather_facts: false
  tasks:
    - name: Check the groups and variables
      pool_inventory:
        purpose: "{{ __pool_purpose }}"
      run_once: true

- name: Check every host before changing any
  hosts: ~(manager|submit|execute|gateway|checkpoint)$  # a plain list would warn of each absent group
  gather_facts: false
  become: "{{ not __pool_is_personal }}"
  roles: [settings, preflight]
