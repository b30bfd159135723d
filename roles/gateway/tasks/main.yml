---
- name: Make the first token key
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: token_key

# Blocks, so that a ban which was added by hand in a hurry stays.
- name: Write the map, the bans and the authorities
  pool_files:
    entries: "{{ __pool_gateway_files | map('combine', {'owner': 'root', 'group': 'root'}) }}"
  vars:
    __pool_gateway_files:
      - {path: "{{ __pool_dir }}/etc/gateway.map", state: block, content: "{{ __pool_host.gateway.map }}", mode: "0644"}
      - {path: "{{ __pool_dir }}/etc/gateway.ban", state: block, content: "{{ __pool_host.gateway.bans }}", mode: "0644"}
      - {path: "{{ __pool_dir }}/etc/gateway.ca", state: directory, mode: "0755"}
      - path: "{{ __pool_dir }}/etc/gateway.ca/inventory.pem"
        state: "{{ 'file' if __pool_host.gateway.authorities else 'absent' }}"
        content: "{{ __pool_host.gateway.authorities }}"
        mode: "0644"
