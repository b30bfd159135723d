---
- name: List the pool's hosts and their SSH keys
  pool_files:
    entries:
      - {path: /etc/hosts, state: hosts, content: "{{ lookup('ansible.builtin.template', 'hosts.j2') }}"}
      - path: /etc/ssh/ssh_known_hosts
        state: block
        content: "{{ lookup('ansible.builtin.template', 'ssh_known_hosts.j2') }}"
        mode: "0644"
      # What later runs go by for a host that they cannot reach.
      - {path: "{{ __pool_dir }}/etc/members.json", content: "{{ __pool_plan.record | to_nice_json }}\n", mode: "0644"}

- name: Set the hostname
  ansible.builtin.hostname:
    name: "{{ __pool_host.fqdn.split('.')[0] }}"
    use: systemd
  when: __pool_survey.hostname not in [__pool_host.fqdn, __pool_host.fqdn.split('.')[0]]

- name: Keep cloud-init from undoing the names at the next boot
  pool_files:
    entries:
      - path: /etc/cloud/cloud.cfg.d/99-pool-daemons.cfg
        content: "# {{ __pool_managed }}\npreserve_hostname: true\nmanage_etc_hosts: false\n"
        mode: "0644"
  when: __pool_survey.has_cloud_init
