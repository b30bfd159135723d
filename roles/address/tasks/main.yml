---
- name: Fix the host's address
  when: pool_address_fixed | bool and pool_address | default('', true) | string | length > 0
  module_defaults:
    pool_fixed_address:
      address: "{{ pool_address }}"
      interface: "{{ pool_address_interface }}"
      prefix: "{{ pool_address_prefix }}"
      gateway: "{{ pool_address_gateway }}"
      rollback_seconds: "{{ pool_address_rollback_seconds }}"
  block:
    - name: Compare pool_address with the host's fixed addresses
      pool_fixed_address:
        step: try
      check_mode: true
      register: __pool_address_plan

    - name: Move to pool_address
      ansible.builtin.include_tasks: move.yml
      when: __pool_address_plan is changed and not ansible_check_mode
