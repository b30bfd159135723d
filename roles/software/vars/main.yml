---
__pool_release: "{{ __pool_host.release }}"
# A personal pool runs the controller's own installation.
__pool_release_path: "{{ __pool_plan.controller_prefix if __pool_is_personal else 'releases/' ~ __pool_release }}"
# An older release may lack some of the controller's commands.
__pool_keeps_release: >-
  {{ not __pool_is_personal and __pool_release == __pool_survey.release and __pool_release in __pool_survey.releases }}
