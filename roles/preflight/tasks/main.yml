---
- name: Examine the hosts
  ansible.builtin.import_tasks: plan.yml

- name: Fetch the locked wheels
  vars:
    __pool_lacking: "{{ __pool_plan.hosts.values() | selectattr('needs_release', 'defined') | selectattr('needs_release') }}"
  pool_wheels:
    source: "{{ hostvars[__pool_plan.manager.name].pool_source | default('') }}"
    hosts: "{{ __pool_lacking }}"
  when: __pool_lacking | length > 0 and not ansible_check_mode
  run_once: true
  register: __pool_wheels

- name: Go on with the hosts that answered
  ansible.builtin.group_by:
    key: reached_hosts
  when: inventory_hostname in __pool_plan.hosts and inventory_hostname not in __pool_plan.leaving
  changed_when: false
