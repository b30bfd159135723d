---
# Rebuilds a lost manager, or any other host, from what `poolctl backup` wrote there: -e pool_backup=FILE
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: restore

- name: Restore the host that the backup is of
  hosts: reached_hosts
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [settings]
  tasks:
    - name: Find the host
      pool_backup:
        path: "{{ pool_backup }}"
        force: "{{ pool_force | default(false) | bool }}"
        hosts: "{{ __pool_plan.hosts }}"
      run_once: true
      register: __pool_backup

    - name: Install without starting, and restore
      when: inventory_hostname == __pool_backup.host
      block:
        - name: Stop the daemons
          ansible.builtin.import_role:
            name: service
            tasks_from: stop

        - name: Make the accounts
          ansible.builtin.import_role:
            name: accounts

        - name: Install the software
          ansible.builtin.import_role:
            name: software

        - name: Write the configuration
          ansible.builtin.import_role:
            name: config

        - name: Restore the backup
          ansible.builtin.import_role:
            name: restore

    - name: Plan again, with the restored list of members
      ansible.builtin.include_role:
        name: preflight
        tasks_from: plan
      vars:
        __pool_next_purpose: install

- name: Install
  ansible.builtin.import_playbook: parts/install.yml

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml
