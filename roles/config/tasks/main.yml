---
- name: Validate the new configuration
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: check_config
    engine: "{{ pool_engine }}"
    arguments:
      shared: "{{ __pool_shared_config }}"
      local: "{{ __pool_local_config }}"

- name: Write the configuration and make the working directories
  pool_files:
    entries: >-
      {{ __pool_root_files | map('combine', __pool_by_root)
         + __pool_condor_files | map('combine', __pool_by_condor)
         + (__pool_checkpoint_files if 'checkpoint' in __pool_host.roles else []) | map('combine', __pool_by_condor)
         + ([] if __pool_is_personal else __pool_htcondor_files if __pool_is_htcondor else __pool_system_files) }}
  register: __pool_configured
