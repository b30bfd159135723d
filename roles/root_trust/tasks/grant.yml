---
- name: Make root's key on the manager
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, ed25519, -N, "", -C, pool-daemons, -f, "{{ __pool_trust_key }}"]
    creates: "{{ __pool_trust_key }}"
  delegate_to: "{{ __pool_plan.manager.name }}"
  run_once: true
  register: __pool_trust_made

- name: Use the key
  when: not (ansible_check_mode and __pool_trust_made is changed)
  block:
    - name: Read its public half
      ansible.builtin.slurp:
        src: "{{ __pool_trust_key }}.pub"
      delegate_to: "{{ __pool_plan.manager.name }}"
      run_once: true
      register: __pool_trust_public

    - name: Offer it from the manager
      pool_files:
        entries:
          - path: "{{ __pool_trust_ssh_config }}"
            mode: "0644"
            content: |
              # {{ __pool_managed }}
              Match localuser root host {{ __pool_members | map(attribute='names') | flatten | join(',') }}
                IdentityFile {{ __pool_trust_key }}
      when: "'manager' in __pool_host.roles"

    - name: Accept it from the manager's address alone
      pool_files:
        entries:
          - {path: /root/.ssh, state: directory, mode: "0700"}
          - path: /root/.ssh/authorized_keys
            state: block
            content: from="{{ __pool_plan.manager.address }}" {{ __pool_trust_public.content | b64decode }}
            mode: "0600"
      when: "'manager' not in __pool_host.roles"
