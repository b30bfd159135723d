---
- name: Install the pool
  hosts: reached_hosts
  gather_facts: false
  become: "{{ not __pool_is_personal }}"
  vars:
    __pool_clones: >-
      {{ __pool_plan.hosts.values() | selectattr('cloned_from') | map(attribute='name')
         + __pool_plan.hosts.values() | selectattr('shared_identity') | map(attribute='name') }}
  roles: [settings]
  tasks:
    - name: Lint the configuration before changing anything
      ansible.builtin.import_role:
        name: config
        tasks_from: lint

    - name: Prepare the system
      when: not __pool_is_personal
      block:
        - name: Fix the address
          ansible.builtin.include_role:
            name: address
          when: pool_address | default('') != ''

        - name: Give clones an identity of their own
          ansible.builtin.include_role:
            name: identity
          when: inventory_hostname in __pool_clones

        - name: Plan again, with the clones' new keys
          ansible.builtin.include_role:
            name: preflight
            tasks_from: plan
          when: __pool_clones | length > 0

    - name: Make the accounts
      ansible.builtin.import_role:
        name: accounts
      when: not __pool_is_personal

    - name: Install the software
      ansible.builtin.import_role:
        name: software

    - name: Join the hosts together
      when: not __pool_is_personal
      block:
        - name: Name the hosts
          ansible.builtin.include_role:
            name: names

        - name: Give each host its keys
          ansible.builtin.include_role:
            name: "{{ 'tokens' if __pool_is_htcondor else 'keys' }}"

        - name: Set up the gateway
          ansible.builtin.include_role:
            name: gateway
          when: "'gateway' in __pool_host.roles"

        - name: Give or withdraw root's trust
          ansible.builtin.include_role:
            name: root_trust
          when: pool_root_trust | default(false) | bool or __pool_survey.has_root_trust

        - name: Open the firewall
          ansible.builtin.include_role:
            name: firewall
          when: __pool_survey.has_firewall

        - name: Share a directory, or stop sharing it
          ansible.builtin.include_role:
            name: shared_directory
          when: pool_shared_directory | default('') != '' or __pool_survey.shares_files

    - name: Configure the daemons
      ansible.builtin.import_role:
        name: config

    - name: Run the daemons
      ansible.builtin.import_role:
        name: service

    - name: Serve the page, or stop serving it
      ansible.builtin.include_role:
        name: web
      when: __pool_host.web or __pool_survey.has_web
