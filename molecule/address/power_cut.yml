---
- name: A host that loses power on a wrong address still goes back
  hosts: execute
  gather_facts: false
  vars_files: [vars.yml]
  roles: [address]
  tasks:
    - name: Put a wrong address on trial
      pool_fixed_address:
        step: try
        address: "{{ unreachable.address }}"
        interface: host0
        prefix: 24
        gateway: "{{ unreachable.gateway }}"
        rollback_seconds: 15

    - name: Pull the plug once the address is in place, and boot again
      ansible.builtin.shell: |
        set -e
        state={{ inventory_dir }}/../nodes/{{ inventory_hostname }}/disk/var/lib/pool-address
        timeout 30 sh -c "until test -e $state/made; do sleep 0.2; done"
        {{ lab }} kill {{ inventory_hostname }}
        test -e $state/pending
        {{ lab }} up {{ inventory_hostname }}
      delegate_to: localhost
      changed_when: true

    - name: Expect the first address, fixed
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        expected: {address: "{{ first_address }}", leased: false}
