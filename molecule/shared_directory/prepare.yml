---
- name: Put the manager behind a firewall
  hosts: c-head
  gather_facts: false
  tasks:
    - name: Let only SSH in
      ansible.builtin.shell: |
        set -e
        echo 'flush ruleset; table inet filter { chain input { type filter hook input priority 0; policy drop;
          iif lo accept; ct state established,related accept; tcp dport 22 accept; }; }' >/etc/nftables.conf
        systemctl enable --now nftables
      changed_when: true

- name: A mount may not hide files
  hosts: c-wn1
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Share a directory that has files on the worker
      block:
        - name: Run the role
          ansible.builtin.include_role:
            name: shared_directory
          vars:
            pool_shared_directory: /var/log
      rescue:
        - name: Keep the message
          ansible.builtin.set_fact:
            refusal: "{{ ansible_failed_result.msg }}"

    - name: Expect a refusal
      ansible.builtin.assert:
        that: refusal is search('/var/log has files here')
        quiet: true

- name: A preview changes nothing
  hosts: all
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Preview the role
      ansible.builtin.import_role:
        name: shared_directory
      check_mode: true
      diff: true

    - name: Expect no directory, export or mount
      ansible.builtin.shell: "! test -e /srv/shared && ! grep -qrs /srv/shared /etc/fstab /etc/exports.d"
      changed_when: false
