---
- name: Start the scenario's lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the nodes
      ansible.builtin.command:
        argv: "{{ [playbook_dir ~ '/lab.py', 'up'] + lookup('ansible.builtin.env', 'POOL_LAB_UP').split() }}"
      changed_when: true
