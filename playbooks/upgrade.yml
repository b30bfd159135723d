---
# Moves a running pool to the controller's release, and moves it back if any batch fails verification.
- name: Check
  ansible.builtin.import_playbook: parts/check.yml
  vars:
    __pool_purpose: upgrade

- name: Install the new release beside the old
  hosts: reached_hosts
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [settings]
  tasks:
    - name: Stage the release
      ansible.builtin.import_role:
        name: software
        tasks_from: stage

- name: Switch the manager, then the others in batches
  hosts: manager:reached_hosts
  serial: [1, "{{ hostvars[groups.manager[0]].pool_upgrade_batch | default('25%') }}"]
  gather_facts: false
  become: true
  roles: [settings]
  tasks:
    - name: Pass over a host that is up to date, and over all once one has failed
      ansible.builtin.meta: end_host
      when: __pool_host.release == __pool_survey.release or 'failed_upgrade' in groups

    - name: Switch and verify
      block:
        - name: Note that the host is being switched
          ansible.builtin.group_by:
            key: switched_hosts
          changed_when: false

        - name: Switch
          ansible.builtin.import_tasks: parts/switch-release.yml

        - name: Verify the batch
          ansible.builtin.import_role:
            name: verify
          vars:
            __pool_reported: "{{ __pool_plan.selected | selectattr('name', 'in', ansible_play_batch) }}"
      rescue:
        - name: Note the failure
          ansible.builtin.group_by:
            key: failed_upgrade
          changed_when: false

- name: Go back if a batch failed
  hosts: reached_hosts
  gather_facts: false
  become: true
  roles: [settings]
  tasks:
    - name: Switch back
      ansible.builtin.import_tasks: parts/switch-release.yml
      vars:
        __pool_release: "{{ __pool_survey.release }}"
      when: "'failed_upgrade' in groups and 'switched_hosts' in group_names"

- name: Verify
  ansible.builtin.import_playbook: parts/verify.yml

- name: Finish
  hosts: reached_hosts
  gather_facts: false
  tasks:
    - name: Fail if the pool went back
      ansible.builtin.fail:
        msg: >-
          {{ __pool_plan.release }} failed on {{ groups.failed_upgrade | join(', ') }}, as shown above.
          Every host is back on the release that it had.
      when: "'failed_upgrade' in groups"
      run_once: true
