---
- name: Forget the pool's other hosts
  pool_files:
    entries:
      - {path: /etc/hosts, state: block}
      - {path: /etc/ssh/ssh_known_hosts, state: block}
      - {path: /etc/cloud/cloud.cfg.d/99-pool-daemons.cfg, state: absent}

- name: Keep the host's own name resolvable, which sudo and others wait for
  ansible.builtin.lineinfile:
    path: /etc/hosts
    line: 127.0.1.1 {{ __pool_survey.hostname }}
