---
# Takes the pool off its hosts. The queue and history stay unless you add -e pool_purge=true.
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: uninstall

- name: Uninstall
  hosts: reached_hosts
  gather_facts: false
  become: "{{ not __pool_is_personal }}"
  roles: [settings, uninstall]

- name: Finish
  hosts: ~(manager|submit|execute|gateway|checkpoint)$
  gather_facts: false
  tasks:
    - name: Name the hosts that were missed
      ansible.builtin.fail:
        msg: ssh cannot reach this host, so the pool is still on it. Bring it back and run this again.
      when: inventory_hostname in __pool_plan.out_of_reach
