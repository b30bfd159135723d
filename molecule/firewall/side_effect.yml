---
- name: The rules follow the pool, and leave with it
  hosts: c-wn1,c-wn2,c-wn3
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Replace c-head with c-wn4, and change the port
      ansible.builtin.include_role:
        name: firewall
      vars:
        __pool_members: "{{ founders[1:] + [newcomer] }}"
        pool_port: 9700

    - name: Expect the new port to be open to the newcomer alone
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        open_to: {c-head: [22], c-wn4: [22, 9700]}

    - name: Open the ranks' ports between workers, and make every host a gateway for anyone
      ansible.builtin.include_role:
        name: firewall
      vars: &opened_wide
        __pool_members: "{{ (founders[1:] + [newcomer]) | map('combine', {'roles': ['execute', 'gateway']}) }}"
        pool_firewall_parallel: true
        pool_gateway_networks: [0.0.0.0/0, 192.168.56.208/28]

    - name: Note what a second run does
      ansible.builtin.include_role:
        name: firewall
      vars: *opened_wide

    - name: Expect it to change nothing
      ansible.builtin.assert:
        that: __pool_opened is not changed

    - name: Expect high ports to be open to the worker alone, and the pool's to anyone
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        open_to: {c-head: [22, 9618], c-wn4: [22, 9618, 9700]}

    - name: Remove the rules
      ansible.builtin.include_role:
        name: firewall
        tasks_from: remove

    - name: Expect only SSH to be open
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        open_to: {c-head: [22], c-wn4: [22]}

    - name: Expect nothing saved for the next boot
      ansible.builtin.command: >-
        grep -rlE --exclude=*.old 192.168.56.21[0-4] /etc/firewalld /etc/ufw /etc/systemd/system /etc/nftables.conf
      changed_when: false
      register: saved
      failed_when: saved.rc != 1
