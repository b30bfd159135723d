---
- name: Take the pool's rules out of the firewall
  pool_open_ports:
    sources: []
    ports: []
  when: pool_firewall | bool
