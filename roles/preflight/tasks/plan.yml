---
- name: Survey the host
  ignore_unreachable: true
  block:
    - name: Survey the host
      pool_survey: &survey
        pool_dir: "{{ __pool_dir }}"
        personal: "{{ pool_personal }}"
        port: "{{ pool_port }}"
        engine: "{{ pool_engine }}"
        packages: "{{ pool_packages | default([]) }}"
      register: __pool_surveyed
  rescue:
    # Any other failure is reported by the plan, with the other hosts' problems.
    - name: Install Python, without which nothing can be checked
      ansible.builtin.raw: if command -v dnf; then dnf install -y python3; else apt-get update && apt-get install -y python3; fi
      when: __pool_surveyed.rc | default(0) == 127
      changed_when: true

    - name: Survey the host again
      pool_survey: *survey
      register: __pool_surveyed
      failed_when: false

- name: Survey the manager, which --limit left out
  pool_survey: *survey
  when: groups.manager[0] not in ansible_play_hosts_all
  delegate_to: "{{ groups.manager[0] }}"
  run_once: true
  register: __pool_manager_surveyed

- name: Check every host and plan the run
  pool_plan:
    # A second plan in one run is for the same purpose and hosts as the first.
    purpose: "{{ __pool_next_purpose | default(__pool_plan.purpose) | default(__pool_purpose) }}"
    selected: "{{ __pool_plan.limit | default(ansible_play_hosts_all) }}"
    manager_result: "{{ __pool_manager_surveyed }}"
  run_once: true
  register: __pool_plan
