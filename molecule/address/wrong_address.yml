---
- name: A wrong address does no harm
  hosts: execute
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Ask for an address that another host has
      block:
        - name: Run the role
          ansible.builtin.include_role:
            name: address
          vars:
            pool_address: "{{ router if inventory_hostname == 'c-wn1' else '192.168.56.211' }}"
      rescue:
        - name: Keep the message
          ansible.builtin.set_fact:
            taken: "{{ ansible_failed_result.msg }}"

    - name: Ask for an address that the controller has no route to
      block:
        - name: Run the role
          ansible.builtin.include_role:
            name: address
          vars:
            pool_address: "{{ unreachable.address }}"
            pool_address_interface: host0
            pool_address_prefix: 24
            pool_address_gateway: "{{ unreachable.gateway }}"
            pool_address_rollback_seconds: 10
      rescue:
        - name: Keep the message
          ansible.builtin.set_fact:
            rolled_back: "{{ ansible_failed_result.msg }}"

    - name: Expect a refusal, and a change that was made and then undone
      ansible.builtin.assert:
        that:
          - taken is search("gateway's address" if inventory_hostname == 'c-wn1' else 'is in use by')
          - rolled_back is search('went back to its old settings')
          - rolled_back is search('The change is in place')
        quiet: true

    - name: Preview fixing the leased addresses
      ansible.builtin.command: ansible-playbook --check --diff -i {{ inventory_dir }} {{ playbook_dir }}/converge.yml
      delegate_to: localhost
      run_once: true  # noqa: run-once[task]
      changed_when: false
      register: preview
      failed_when: preview.rc != 0 or preview.stdout.count('becomes the fixed') != 4

    - name: Wait for the lease
      ansible.builtin.command: ip route show default
      changed_when: false
      register: route
      until: route.stdout != ''
      retries: 20
      delay: 1

    - name: Expect the lease as before
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        expected: {address: "{{ first_address }}", leased: true}
