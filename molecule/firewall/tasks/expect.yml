---
- name: Knock on each firewall from inside and outside the pool
  ansible.builtin.script:
    cmd: knock.py {{ pool_address }} 22 9618 9700
    executable: python3
  delegate_to: "{{ item }}"
  loop: [c-head, c-wn4]
  changed_when: false
  register: knock
  failed_when: knock.rc != 0 or knock.stdout.split() | map('int') | list != open_to[item]
