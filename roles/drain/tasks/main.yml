---
- name: Let the running jobs finish
  pool_step:
    pool_dir: "{{ __pool_dir }}"
    step: drain
    arguments:
      seconds: "{{ pool_drain_seconds | int }}"
      queue_must_be_empty: "{{ inventory_hostname in __pool_plan.leaving and not pool_force | bool }}"
  when: __pool_survey.running
