---
# A personal pool: this machine alone, in one directory, on loopback, without root or systemd.
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      ansible_remote_tmp: /tmp
  vars:
    pool_personal: true
    pool_dir: ~/.pool-daemons
  children:
    manager: {hosts: {localhost: }}
    submit: {hosts: {localhost: }}
    execute: {hosts: {localhost: }}
