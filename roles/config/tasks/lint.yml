---
- name: Render the configuration
  ansible.builtin.set_fact:
    __pool_rendered: "{{ __pool_shared_config }}\n{{ __pool_local_config }}"

- name: Lint the configuration
  pool_inventory:
    purpose: "{{ __pool_plan.purpose }}"
    rendered: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__pool_rendered'))) }}"
  run_once: true
