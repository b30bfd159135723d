---
- name: Make the leased addresses fixed ones
  hosts: all
  gather_facts: false
  roles: [address]
