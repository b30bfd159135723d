---
- name: Trust each worker's key at its first address only
  hosts: execute
  gather_facts: false
  tasks:
    - name: Read the key
      ansible.builtin.command: cat /etc/ssh/ssh_host_ed25519_key.pub
      changed_when: false
      register: host_key

    - name: Record the key
      ansible.builtin.copy:
        dest: "{{ inventory_dir }}/../known-{{ inventory_hostname }}"
        content: "{{ ansible_host }} {{ host_key.stdout }}\n"
        mode: "0644"
      delegate_to: localhost

    - name: Add an administrator who is not root
      ansible.builtin.shell: |
        set -e
        useradd --create-home admin
        install -D --owner=admin /root/.ssh/authorized_keys /home/admin/.ssh/authorized_keys
        echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin
      changed_when: true

- name: Move to other addresses, through sudo and a name in ssh's configuration, with host keys checked
  hosts: execute
  become: true
  gather_facts: false
  vars_files: [vars.yml]
  vars:
    ansible_user: admin
    ansible_host: "{{ inventory_hostname }}"
    pool_address: "{{ moved_address }}"
    ansible_ssh_extra_args: >-
      -o StrictHostKeyChecking=yes -o UserKnownHostsFile={{ inventory_dir }}/../known-{{ inventory_hostname }}
  roles: [address]

- name: Later plays follow the hosts
  hosts: execute
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Expect the new address
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        expected: {address: "{{ moved_address }}", leased: false}
