---
- name: Make the key directory
  pool_files:
    entries:
      - {path: "{{ __pool_key_dir }}", state: directory, owner: root, group: root, mode: "0755"}
      - {path: "{{ __pool_key_dir }}/tokens.d", state: directory, owner: root, group: root, mode: "0700"}
      - {path: "{{ __pool_key_dir }}/passwords.d/POOL", state: attributes, owner: root, group: root, mode: "0600"}

- name: Sign on the manager
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: issue_tokens
    engine: htcondor
    arguments:
      members: "{{ __pool_members }}"
      issuer: "{{ __pool_plan.domain }}"
  delegate_to: "{{ __pool_plan.manager.name }}"
  run_once: true
  register: __pool_issued

- name: Hand over the token
  when: inventory_hostname in __pool_issued.files | default({})
  no_log: true
  block:
    - name: Read the host's token
      ansible.builtin.slurp:
        src: "{{ __pool_issued.files[inventory_hostname] }}"
      delegate_to: "{{ __pool_plan.manager.name }}"
      throttle: 5  # sshd allows ten sessions on one connection
      register: __pool_token

    - name: Install the host's token
      ansible.builtin.copy:
        content: "{{ __pool_token.content | b64decode }}"
        dest: "{{ __pool_key_dir }}/tokens.d/host"
        owner: root
        group: root
        mode: "0600"
      diff: false
