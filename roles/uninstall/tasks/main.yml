---
- name: Leave alone a host that this installer never changed
  ansible.builtin.meta: end_role
  when: not __pool_survey.is_ours

- name: Stop the daemons
  ansible.builtin.include_role:
    name: service
    tasks_from: stop

- name: Remove HTCondor
  ansible.builtin.include_tasks: htcondor.yml
  when: __pool_survey.has_htcondor and (__pool_survey.engine or pool_engine) == 'htcondor'

- name: Undo the system roles
  ansible.builtin.include_role:
    name: "{{ item }}"
    tasks_from: remove
  loop: "{{ ['web', 'shared_directory', 'firewall', 'root_trust', 'names'] + (['accounts'] if pool_purge | bool else []) }}"
  when: not __pool_is_personal

- name: Delete the files
  pool_files:
    entries: "{{ lookup('ansible.builtin.template', 'files.yml.j2') | from_yaml }}"

- name: Tell systemd that the unit is gone
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: not __pool_is_personal and __pool_survey.has_unit
