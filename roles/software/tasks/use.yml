---
- name: Link the release and its commands
  pool_files:
    entries: "{{ lookup('ansible.builtin.template', 'links.yml.j2') | from_yaml }}"
