---
- name: Put each worker on DHCP, under a different network manager
  hosts: execute
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Read the hardware address
      ansible.builtin.command: cat /sys/class/net/host0/address
      changed_when: false
      register: mac

    - name: Configure the manager, and a second interface like Vagrant's NAT
      ansible.builtin.copy:
        dest: "{{ item.file }}"
        content: "{{ item.content }}"
        mode: "{{ '0644' if 'systemd' in item.file else '0600' }}"
      loop:
        - "{{ manager }}"
        - file: /etc/systemd/network/60-nat0.netdev
          content: "[NetDev]\nName=nat0\nKind=veth\n[Peer]\nName=nat0-peer\n"
        - file: /etc/systemd/network/60-nat0.network
          content: "[Match]\nName=nat0\n[Network]\nAddress=10.0.2.15/24\nConfigureWithoutCarrier=yes\n"
      loop_control:
        label: "{{ item.file }}"

    - name: Hand host0 over at the next boot
      ansible.builtin.shell: |
        set -e
        rm /etc/systemd/network/70-lab.network
        ln -s /dev/null /etc/systemd/network/80-container-host0.network
        systemctl enable {{ manager.unit }}
        systemctl mask systemd-networkd-wait-online
      changed_when: true

- name: Make the head a DHCP server
  hosts: manager
  gather_facts: false
  tasks:
    - name: Lease each worker its usual address
      ansible.builtin.blockinfile:
        path: /etc/systemd/network/70-lab.network
        block: |
          DHCPServer=yes
          [DHCPServer]
          DNS={{ pool_address }}
          {% for worker in groups.execute %}
          [DHCPServerStaticLease]
          MACAddress={{ hostvars[worker].mac.stdout }}
          Address={{ hostvars[worker].pool_address }}
          {% endfor %}

    - name: Start serving
      ansible.builtin.command: networkctl reload
      changed_when: true

- name: Boot the workers on their leases
  hosts: execute
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Reboot
      ansible.builtin.command: "{{ lab }} reboot {{ inventory_hostname }}"
      delegate_to: localhost
      changed_when: true

    - name: Check the leases
      ansible.builtin.import_tasks: tasks/expect.yml
      vars:
        expected: {address: "{{ first_address }}", leased: true}
