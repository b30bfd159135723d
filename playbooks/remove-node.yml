---
# Takes hosts out of the pool, alive or dead: -e pool_node=NAME[,NAME...]
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: remove

- name: Drain and uninstall the hosts that are leaving
  hosts: ~(manager|submit|execute|gateway|checkpoint)$
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [settings]
  tasks:
    - name: Empty the host
      when: inventory_hostname in __pool_plan.leaving and inventory_hostname in __pool_plan.hosts
      block:
        - name: Drain it
          ansible.builtin.import_role:
            name: drain

        - name: Uninstall it
          ansible.builtin.include_role:
            name: uninstall

- name: Revoke their certificates and clean the other hosts
  ansible.builtin.import_playbook: parts/install.yml

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml

- name: Finish
  hosts: reached_hosts
  gather_facts: false
  tasks:
    - name: Say what is left to do
      pool_say:
        text: Delete {{ __pool_plan.leaving | join(', ') }} from the inventory, if still there, or site.yml will add it again.
      run_once: true
