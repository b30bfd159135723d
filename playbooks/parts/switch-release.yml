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

- name: Restart the page
  ansible.builtin.include_role:
    name: web
  when: __pool_survey.has_web and __pool_host.web
