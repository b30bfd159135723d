---
__pool_trust_key: "{{ __pool_key_dir }}/root_trust"
__pool_trust_ssh_config: /etc/ssh/ssh_config.d/pool-daemons.conf
