---
- name: Install the release
  ansible.builtin.include_tasks: stage.yml
  when: not __pool_is_personal and (__pool_host.needs_release or __pool_host.packages | length > 0)

- name: Put the release to use
  ansible.builtin.import_tasks: use.yml
