---
__pool_release: "{{ __pool_host.release }}"
# A personal pool runs the controller's own installation.
__pool_release_path: "{{ __pool_plan.controller_prefix if __pool_is_personal else 'releases/' ~ __pool_release }}"
