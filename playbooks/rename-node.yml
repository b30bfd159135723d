---
# Run this after changing a host's name, its pool_hostname or the pool_domain in the inventory.
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: rename

- name: Empty and stop the hosts that are being renamed
  hosts: reached_hosts
  gather_facts: false
  become: "{{ not __pool_is_personal }}"
  any_errors_fatal: true
  roles: [settings]
  tasks:
    - name: Empty and stop the host
      when: __pool_host.renamed_from != ''
      block:
        - name: Drain it
          ansible.builtin.import_role:
            name: drain

        - name: Stop it
          ansible.builtin.import_role:
            name: service
            tasks_from: stop

- name: Install
  ansible.builtin.import_playbook: parts/install.yml

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml
