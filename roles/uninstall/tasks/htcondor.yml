---
- name: Remove HTCondor with apt
  ansible.builtin.apt:
    name: condor
    state: absent
    # Purging frees /etc/condor, but also deletes /var/spool/condor, where pool_config may have put the queue.
    purge: "{{ not __pool_survey.has_packaged_spool }}"
  when: __pool_host.packager == 'apt'

- name: Remove HTCondor with dnf
  ansible.builtin.dnf:
    name: condor
    state: absent
  when: __pool_host.packager == 'dnf'

- name: Unlink the pool's configuration
  pool_files:
    entries:
      - {path: "{{ __pool_htcondor_link }}", state: absent}
      - {path: /etc/condor/config.d, state: pruned}
