---
- name: Run a different firewall on each worker, with listeners behind it
  hosts: c-wn1,c-wn2,c-wn3
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Start the listeners and the firewall
      ansible.builtin.shell: |
        set -e
        cd /etc/systemd/system
        printf '[Socket]\nListenStream=9618\nListenStream=9700\nAccept=yes\n[Install]\nWantedBy=sockets.target\n' >door.socket
        printf '[Service]\nExecStart=/bin/true\n' >door@.service
        systemctl enable --now door.socket
        {{ firewalls[inventory_hostname] }}
      changed_when: true

    - name: Preview the role
      ansible.builtin.import_role:
        name: firewall
      check_mode: true
      diff: true

    - name: Expect only SSH to be open
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        open_to: {c-head: [22], c-wn4: [22]}
