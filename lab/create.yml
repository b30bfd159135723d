---
- name: Start the scenario's lab
  hosts: localhost
  gather_facts: false
  vars:
    arguments: "{{ lookup('ansible.builtin.env', 'POOL_LAB_UP').split() }}"
  tasks:
    - name: Install QEMU, if it is missing
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/lab.py", setup, --vm]
      changed_when: true
      when: "'--vm' in arguments"

    - name: Boot the nodes
      ansible.builtin.command:
        argv: "{{ [playbook_dir ~ '/lab.py', 'up'] + arguments }}"
      changed_when: true
