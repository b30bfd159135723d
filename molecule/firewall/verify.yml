---
- name: The port is open to the pool alone, and stays so
  hosts: c-wn1,c-wn2,c-wn3
  gather_facts: false
  vars:
    open_to: {c-head: [22, 9618], c-wn4: [22]}
    reload: {c-wn1: firewall-cmd --reload, c-wn2: ufw reload, c-wn3: systemctl reload nftables}
  tasks:
    - name: Knock
      ansible.builtin.import_tasks: tasks/expect.yml

    - name: Reboot
      ansible.builtin.command: "{{ playbook_dir }}/../../lab/lab.py reboot {{ inventory_hostname }}"
      delegate_to: localhost
      changed_when: true

    - name: Knock after the reboot
      ansible.builtin.import_tasks: tasks/expect.yml

    - name: Reload the firewall
      ansible.builtin.command: "{{ reload[inventory_hostname] }}"
      changed_when: true

    - name: Knock after the reload
      ansible.builtin.import_tasks: tasks/expect.yml
