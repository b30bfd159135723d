---
- name: Part from the original's installation
  when: __pool_host.cloned_from != ''
  block:
    - name: Stop the daemons, which are running under the original's name
      ansible.builtin.systemd_service:
        name: condor
        state: stopped

    - name: Set the copied queue aside, so that its jobs do not run twice
      ansible.builtin.command:
        argv: [mv, --backup=numbered, --no-target-directory, "{{ __pool_spool }}", "{{ __pool_spool }}.from-{{ __pool_host.cloned_from }}"]
        removes: "{{ __pool_spool }}"

    - name: Delete the copied keys, logs and scratch files
      pool_files:
        entries:
          - {path: "{{ __pool_key_dir }}", state: absent}
          - {path: "{{ __pool_local_dir }}/execute", state: absent}
          - {path: "{{ __pool_local_dir }}/log", state: absent}
          - {path: "{{ __pool_local_dir }}/condor_config.local", state: absent}

- name: Renew the machine id and SSH host keys that another host has too
  pool_identity:
    renew: "{{ __pool_host.shared_identity }}"
  register: __pool_renewed

- name: Trust the new SSH host keys on the controller
  pool_known_host:
    keys: "{{ __pool_renewed.ssh_keys }}"
  when: "'ssh_keys' in __pool_host.shared_identity and not ansible_check_mode"
  throttle: 1
