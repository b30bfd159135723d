---
- name: Restore the backup
  when: not ansible_check_mode
  vars:
    __pool_backup_copy: "{{ __pool_dir }}/backup.restoring"
  block:
    - name: Send the backup
      ansible.builtin.copy:
        src: "{{ __pool_backup.path }}"
        dest: "{{ __pool_backup_copy }}"
        mode: "0600"
      diff: false

    - name: Unpack the backup
      pool_step:
        pool_dir: "{{ __pool_dir }}"
        step: restore
        arguments:
          backup: "{{ __pool_backup_copy }}"
          force: "{{ pool_force | default(false) | bool }}"
          certificates: "{{ __pool_backup.certificates }}"
          revoked: "{{ __pool_backup.revoked }}"
      register: __pool_restored

    - name: Say what was restored
      pool_say:
        text: "{{ __pool_restored.said }}"
  always:
    - name: Delete the copy of the backup
      pool_files:
        entries:
          - {path: "{{ __pool_backup_copy }}", state: absent}
