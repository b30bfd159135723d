---
- name: Read the pool's status
  ansible.builtin.command:
    argv: ["{{ __pool_dir }}/bin/poolctl", status, --dir, "{{ __pool_dir }}"]
  changed_when: false
  register: __pool_status

- name: Say what to try next
  pool_say:
    text: "{{ lookup('ansible.builtin.template', 'welcome.j2') }}"
