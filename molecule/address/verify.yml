---
- name: The new addresses outlast a reboot
  hosts: execute
  gather_facts: false
  vars_files: [vars.yml]
  vars:
    ansible_host: "{{ moved_address }}"
  tasks:
    - name: Reboot
      ansible.builtin.reboot:
        reboot_command: systemd-run --on-active=1 --timer-property=AccuracySec=1ms reboot
        connect_timeout: 5
        reboot_timeout: 90

    - name: Expect the new address
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        expected: {address: "{{ moved_address }}", leased: false}

    - name: Expect the lease's name server, where the network manager writes resolv.conf
      ansible.builtin.command: grep -Fx "nameserver {{ router }}" /etc/resolv.conf
      changed_when: false
      when: manager.unit != 'systemd-networkd'

    - name: Expect no trial left behind
      ansible.builtin.command: test ! -e /etc/systemd/system/pool-address-trial.service
      changed_when: false
