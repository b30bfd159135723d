---
- name: Install the systemd unit and enable it
  pool_files:
    entries:
      - path: /etc/systemd/system/condor.service
        content: "{{ lookup('ansible.builtin.template', 'condor.service.j2') }}"
        mode: "0644"
      - {path: /etc/systemd/system/multi-user.target.wants, state: directory}
      - path: /etc/systemd/system/multi-user.target.wants/condor.service
        state: link
        content: /etc/systemd/system/condor.service
  when: not __pool_is_personal and not __pool_is_htcondor

- name: Enable HTCondor's own unit
  ansible.builtin.systemd_service:
    name: condor
    enabled: true
  when: __pool_is_htcondor and (__pool_survey.has_htcondor or not ansible_check_mode)

- name: Start, reload or restart the daemons
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: service
    arguments:
      code: "{{ __pool_plan.release if __pool_is_personal else '' }}"
      may_restart: "{{ __pool_plan.purpose not in ['add', 'remove'] or __pool_survey.installed_as != __pool_host.fqdn }}"
  register: __pool_service
  changed_when: __pool_service.changed or (ansible_check_mode and __pool_configured.changed | default(false))
