---
__pool_up: "{{ __pool_members | selectattr('name', 'in', ansible_play_batch) }}"
__pool_submitters: "{{ __pool_up | selectattr('roles', 'contains', 'submit') }}"
__pool_workers: "{{ __pool_up | selectattr('roles', 'contains', 'execute') }}"
__pool_peers: >-
  {{ [__pool_plan.manager]
     + (__pool_workers if 'submit' in __pool_host.roles else [])
     + (__pool_submitters if 'execute' in __pool_host.roles else []) }}

# The manager if it submits, since a job from there crosses the network; under --limit, any submit host.
__pool_submitter: >-
  {{ ([__pool_plan.manager] | selectattr('roles', 'contains', 'submit')
      + __pool_submitters
      + __pool_members | selectattr('roles', 'contains', 'submit') | rejectattr('name', 'in', __pool_plan.out_of_reach)
      + [__pool_plan.manager])[0].name }}
__pool_reported: "{{ __pool_plan.selected }}"
