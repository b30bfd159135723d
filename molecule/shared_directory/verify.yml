---
- name: Files cross the share, after a reboot too
  hosts: c-wn1
  gather_facts: false
  tasks:
    - name: Give a user a directory on the manager
      ansible.builtin.command: install --directory --owner=daemon /srv/shared/work
      delegate_to: c-head
      changed_when: true

    - name: Reboot the worker, and then the manager
      ansible.builtin.command: "{{ playbook_dir }}/../../lab/lab.py reboot {{ item }}"
      loop: [c-wn1, c-head]
      delegate_to: localhost
      changed_when: true

    - name: Write as that user, and fail to as root
      ansible.builtin.shell: |
        set -e
        runuser -u daemon -- sh -c 'hostname >/srv/shared/work/result'
        ! touch /srv/shared/work/by-root
      changed_when: true

    - name: Read it on the manager
      ansible.builtin.command: grep -r . /srv/shared
      delegate_to: c-head
      changed_when: false
      register: found
      failed_when: found.stdout != '/srv/shared/work/result:c-wn1'
