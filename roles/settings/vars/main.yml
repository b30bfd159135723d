---
__pool_is_personal: "{{ pool_personal | bool }}"
__pool_dir: "{{ pool_dir | expanduser | normpath }}"
__pool_local_dir: "{{ __pool_dir }}/hosts/config-local"
# HTCondor's is neither ours, which condor_preen would empty, nor the package's, which is deleted with it.
__pool_spool: "{{ __pool_local_dir }}/{{ 'htcondor-spool' if __pool_is_htcondor else 'spool' }}"
__pool_key_dir: "{{ __pool_dir }}/etc/keys"
# A personal pool's files stay with whoever installs it.
__pool_root: "{{ '' if __pool_is_personal else 'root' }}"
__pool_condor: "{{ '' if __pool_is_personal else 'condor' }}"
__pool_is_htcondor: "{{ pool_engine == 'htcondor' }}"
__pool_htcondor_link: /etc/condor/config.d/50-pool-daemons.config
__pool_web_port: 9680
__pool_managed: Written by pool-daemons' site.yml, which undoes any edit made here.

# The preflight role registers __pool_surveyed and __pool_plan.
__pool_survey: "{{ __pool_surveyed.survey }}"
__pool_host: "{{ __pool_plan.hosts[inventory_hostname] }}"
__pool_members: "{{ __pool_plan.members }}"
