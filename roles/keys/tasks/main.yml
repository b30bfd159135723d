---
# Only requests and certificates pass through the controller. No secret leaves the host that made it.
- name: Make the host's key
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: host_key
    arguments:
      name: "{{ __pool_host.fqdn }}"
  register: __pool_key

- name: Sign and revoke on the manager
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: certify
    arguments:
      members: "{{ __pool_members }}"
      answers: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__pool_key'))) }}"
      retired: "{{ __pool_plan.retired }}"
  delegate_to: "{{ __pool_plan.manager.name }}"
  run_once: true
  register: __pool_certified

- name: Install the certificates, and repair the secrets' owners and modes
  pool_files:
    entries: "{{ lookup('ansible.builtin.template', 'files.yml.j2') | from_yaml }}"
  when: __pool_certified.certificates is defined
