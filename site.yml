---
- name: Install the pool and verify it
  ansible.builtin.import_playbook: playbooks/site.yml
