---
- name: Open the pool's port to the pool's hosts
  pool_open_ports:
    sources: "{{ __pool_members | map(attribute='address') }}"
    ports: "{{ [pool_port] + ([__pool_nfs_port] if __pool_serves_nfs else []) }}"
  when: pool_firewall | bool
