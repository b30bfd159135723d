---
- name: Remember how the controller connects now
  ansible.builtin.set_fact:
    __pool_address_ssh:
      arguments: "{{ lookup('ansible.builtin.config', 'ssh_common_args', plugin_type='connection', plugin_name='ssh') }}"
      destination: "{{ ansible_host | default(inventory_hostname) }}"
      port: "{{ ['-p', ansible_port | string] if ansible_port | default(none) else [] }}"

- name: Ask ssh under which name it knows the host's key
  ansible.builtin.command:
    cmd: >-
      ssh -G {{ __pool_address_ssh.arguments }} {{ __pool_address_ssh.port | map('quote') | join(' ') }}
      -- {{ __pool_address_ssh.destination | quote }}
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
  changed_when: false
  register: __pool_address_ssh_settings

- name: Ask the host at which of its addresses the controller arrives
  ansible.builtin.raw: echo "$SSH_CONNECTION"
  become: false
  vars:
    ansible_become: false
  changed_when: false
  register: __pool_address_arrival

- name: Put the new address on trial
  pool_fixed_address:
    step: try
  diff: false
  register: __pool_address_move

- name: Get back in, or let the host go back
  when: __pool_address_move.moves
  vars:
    settings: "{{ dict(__pool_address_ssh_settings.stdout_lines | map('split', ' ', 1) | selectattr('1', 'defined')) }}"
    known_as: >-
      {{ settings.hostkeyalias
         | default(settings.hostname if settings.port == '22' else '[' ~ settings.hostname ~ ']:' ~ settings.port) }}
    # A controller that arrives through another interface, such as Vagrant's NAT, goes on doing so.
    follows: "{{ __pool_address_move.old in __pool_address_arrival.stdout.split()[-2:-1] }}"
    redirection: "-o HostName={{ pool_address | trim }} -o HostKeyAlias={{ known_as | quote }}"
  block:
    - name: Use a new connection from now on, and expect the same host key
      ansible.builtin.set_fact:
        ansible_ssh_common_args: "{{ redirection if follows else '' }} {{ __pool_address_ssh.arguments }}"
        ansible_control_path: "%(directory)s/{{ ((inventory_hostname ~ now()) | hash)[:10] }}-%%r"

    - name: Wait for the host at its new address
      ansible.builtin.wait_for_connection:
        delay: 3
        timeout: "{{ pool_address_rollback_seconds }}"

    - name: Keep the new address
      pool_fixed_address:
        step: confirm
      register: __pool_address_kept
      until: __pool_address_kept is not failed
      retries: "{{ pool_address_rollback_seconds | int // 2 }}"
      delay: 1
      ignore_unreachable: true

    - name: Treat a lost connection as a failed trial
      ansible.builtin.assert:
        that: __pool_address_kept is not unreachable
        quiet: true

    - name: Say where later runs will find the host
      ansible.builtin.debug:
        msg: >-
          {{ inventory_hostname }} has moved from {{ __pool_address_move.old }} to {{ pool_address }}.
          Before the next run, point its ansible_host, or its name, at the new address.
      when: follows and __pool_address_move.old != pool_address
  rescue:
    - name: Connect as before
      ansible.builtin.set_fact:
        ansible_ssh_common_args: "{{ __pool_address_ssh.arguments }}"
        ansible_control_path: "{{ ansible_control_path }}-back"

    - name: Wait for the host at its old address
      ansible.builtin.wait_for_connection:
        timeout: "{{ pool_address_rollback_seconds | int + 60 }}"

    - name: Wait until the host has undone the change
      pool_fixed_address:
        step: undone
      register: __pool_address_undone
      until: __pool_address_undone is not failed
      retries: "{{ pool_address_rollback_seconds }}"
      delay: 1

    - name: Report the failed trial
      ansible.builtin.fail:
        msg: |-
          {{ inventory_hostname }} could not be reached at {{ pool_address }}, so it went back to its old settings.
          Check pool_address, pool_address_prefix and pool_address_gateway. What the host did:
          {{ __pool_address_undone.log }}
