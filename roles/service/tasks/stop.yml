---
- name: Stop the personal pool
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: service
    arguments: {stop: true}
  when: __pool_is_personal and __pool_survey.running

- name: Stop the daemons
  ansible.builtin.systemd_service:
    name: condor
    state: stopped
  when: not __pool_is_personal and (__pool_survey.has_unit or __pool_survey.running)
