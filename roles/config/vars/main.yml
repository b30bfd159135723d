---
__pool_shared_config: "{{ lookup('ansible.builtin.template', 'condor_config.j2') }}"
__pool_local_config: "{{ lookup('ansible.builtin.template', 'condor_config.local.j2') }}"
__pool_daemons_of_role:
  manager: [COLLECTOR, NEGOTIATOR]
  submit: [SCHEDD]
  execute: [STARTD]
  gateway: [GATEWAY]
  checkpoint: [CKPT_SERVER]

__pool_by_root: {owner: "{{ __pool_root }}", group: "{{ __pool_root }}"}
__pool_by_condor: {owner: "{{ __pool_condor }}", group: "{{ __pool_condor }}"}
__pool_root_files:
  - {path: "{{ __pool_dir }}/etc", state: directory, mode: "0755"}
  - {path: "{{ __pool_dir }}/hosts", state: directory, mode: "0755"}
  - {path: "{{ __pool_local_dir }}", state: directory, mode: "0755"}
  - {path: "{{ __pool_local_dir }}/condor_config.local", content: "{{ __pool_local_config }}", mode: "0644"}
  - {path: "{{ __pool_dir }}/etc/condor_config", content: "{{ __pool_shared_config }}", mode: "0644"}
__pool_condor_files:
  - {path: "{{ __pool_local_dir }}/execute", state: directory, mode: "0755"}
  - {path: "{{ __pool_local_dir }}/log", state: directory, mode: "0755"}
  - {path: "{{ __pool_spool }}", state: directory, mode: "0755"}
__pool_checkpoint_files:
  - {path: "{{ __pool_local_dir }}/checkpoints", state: directory, mode: "0700"}
__pool_htcondor_files:
  - {path: "{{ __pool_htcondor_link }}", state: link, content: "{{ __pool_dir }}/etc/condor_config"}
# These let the configuration be found at boot and by every user, with no variable set.
__pool_system_files:
  - {path: /etc/condor, state: directory, owner: root, group: root, mode: "0755"}
  - {path: /etc/condor/condor_config, state: link, content: "{{ __pool_dir }}/etc/condor_config"}
  - {path: /home/condor, state: directory, owner: condor, group: condor}
  - {path: "/home/condor/condor_config", state: link, content: "{{ __pool_dir }}/etc/condor_config"}
  - path: "/home/condor/.bash_profile"
    state: block
    content: "{{ lookup('ansible.builtin.template', 'bash_profile.j2') }}"
    owner: condor
    group: condor
    mode: "0644"
