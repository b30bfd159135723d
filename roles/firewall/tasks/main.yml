---
- name: Open the pool's port to the pool's hosts
  pool_open_ports:
    sources: "{{ __pool_members | map(attribute='address') }}"
    ports: "{{ [pool_port] + ([__pool_nfs_port] if __pool_serves_nfs else []) }}"
    extra: "{{ __pool_extra_openings | selectattr('role', 'in', __pool_own_roles) | map(attribute='opening') }}"
  when: pool_firewall | bool
  register: __pool_opened
