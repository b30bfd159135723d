---
- name: Give or withdraw the trust
  ansible.builtin.include_tasks: "{{ 'grant' if pool_root_trust | bool else 'remove' }}.yml"
