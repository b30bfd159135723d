---
# c-head has no firewall. c-wn4 has none either, and only knocks: at first it is outside the pool.
firewalls:
  c-wn1: |
    systemctl enable --now firewalld
    firewall-cmd --permanent --zone=work --add-interface=host0
    firewall-cmd --reload
  c-wn2: |
    ufw allow 22/tcp
    systemctl enable ufw
    ufw --force enable
  c-wn3: |
    cat >/etc/nftables.conf <<RULES
    flush ruleset
    table inet filter {
      chain input {
        type filter hook input priority 0; policy drop
        ct state established,related accept
        tcp dport 22 accept
      }
    }
    table ip second {
      chain refuse { tcp dport 1024-10000 reject; }
      chain gate { type filter hook input priority 10; jump refuse; }
    }
    RULES
    systemctl enable --now nftables
founders:
  - {name: c-head, address: 192.168.56.210, roles: [manager]}
  - {name: c-wn1, address: 192.168.56.211, roles: [execute]}
  - {name: c-wn2, address: 192.168.56.212, roles: [execute]}
  - {name: c-wn3, address: 192.168.56.213, roles: [execute]}
newcomer: {name: c-wn4, address: 192.168.56.214, roles: [execute]}
__pool_members: "{{ founders }}"
