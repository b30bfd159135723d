---
- name: Drain the host
  ansible.builtin.import_role:
    name: drain

- name: Link the release
  ansible.builtin.import_role:
    name: software
    tasks_from: use

- name: Restart the daemons
  ansible.builtin.import_role:
    name: service
