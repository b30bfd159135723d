---
- name: Withdraw root's trust
  pool_files:
    entries:
      - {path: /root/.ssh/authorized_keys, state: block}
      - {path: "{{ __pool_trust_ssh_config }}", state: absent}
      - {path: "{{ __pool_trust_key }}", state: absent}
      - {path: "{{ __pool_trust_key }}.pub", state: absent}
