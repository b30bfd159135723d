---
- name: Delete the scenario's lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse to delete the default lab
      ansible.builtin.assert:
        that: lookup('ansible.builtin.env', 'POOL_LAB') != ''
        fail_msg: Name the scenario's lab with POOL_LAB, under ansible.env in molecule.yml.
        quiet: true

    - name: Delete the nodes
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/lab.py", down]
      changed_when: true
