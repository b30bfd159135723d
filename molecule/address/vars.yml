---
router: 192.168.56.210
managers:
  c-wn1:
    unit: networking
    file: /etc/network/interfaces.d/host0
    content: |
      auto host0
      iface host0 inet dhcp
          client no
          post-up ip link set host0 mtu 1400
  c-wn2:
    unit: systemd-networkd
    file: /etc/systemd/network/70-dhcp.network
    content: |
      [Match]
      Name=host*
      [Link]
      MTUBytes=1400
      [Network]
      DHCP=ipv4
      [DHCPv4]
      ClientIdentifier=mac
  c-wn3:
    unit: systemd-networkd
    file: /etc/netplan/50-dhcp.yaml
    content: |
      network:
        version: 2
        ethernets:
          host0: {dhcp4: true, dhcp-identifier: mac, mtu: 1400}
  c-wn4:
    unit: NetworkManager
    file: /etc/NetworkManager/system-connections/wired.nmconnection
    content: |
      [connection]
      id=wired
      type=ethernet
      interface-name=host0
      [ethernet]
      mtu=1400
      [ipv4]
      method=auto
      dhcp-client-id=mac
      [ipv6]
      method=ignore
manager: "{{ managers[inventory_hostname] }}"
first_address: "192.168.56.21{{ inventory_hostname[-1] }}"
moved_address: "192.168.56.22{{ inventory_hostname[-1] }}"
unreachable:
  address: "192.168.57.21{{ inventory_hostname[-1] }}"
  gateway: 192.168.57.1
lab: "{{ playbook_dir }}/../../lab/lab.py"
