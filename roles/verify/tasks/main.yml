---
- name: Verify
  when: not ansible_check_mode
  block:
    - name: Check the daemons and the port
      pool_step:
        pool_dir: "{{ __pool_dir }}"
        step: check_host
        arguments:
          peers: "{{ __pool_peers | map(attribute='address' if __pool_is_personal else 'fqdn') | unique }}"
          port: "{{ pool_port | int }}"
          seconds: "{{ pool_verify_seconds | int }}"
      register: __pool_checked

    - name: Check Java, the page and the checkpoint server
      pool_step:
        pool_dir: "{{ __pool_dir }}"
        step: check_services
        arguments:
          java: "{{ __pool_host.java }}"
          page: "{{ pool_web_listen | default('127.0.0.1') ~ ':' ~ __pool_web_port if __pool_host.web else '' }}"
          storage: "{{ 'checkpoint' in __pool_host.roles }}"
          seconds: "{{ pool_verify_seconds | int }}"
      # An upgrade changes the release alone, so site.yml may have yet to install these.
      when: __pool_host.has_services and __pool_plan.purpose != 'upgrade'
      register: __pool_offered

    - name: Check the slots and run a job on every worker
      pool_step:
        pool_dir: "{{ __pool_dir }}"
        step: check_workers
        arguments:
          workers: "{{ __pool_workers | map(attribute='fqdn') }}"
          account: "{{ '' if __pool_is_personal else 'condor-verify' }}"
          # The job's directory is not a shared one, whatever FILESYSTEM_DOMAIN says.
          transfer: "{{ 'IF_NEEDED' if __pool_is_personal else 'YES' }}"
          # HTCondor matches once a minute, and rests for 20 s after that.
          seconds: "{{ pool_verify_seconds | int + (80 if __pool_is_htcondor else 0) }}"
      delegate_to: "{{ __pool_submitter }}"
      run_once: true
      register: __pool_jobs

    - name: Report
      pool_report:
        hosts: "{{ __pool_reported }}"
        jobs: "{{ __pool_jobs.workers }}"
        unreachable: "{{ __pool_plan.out_of_reach }}"
      run_once: true

    - name: Show the personal pool
      ansible.builtin.include_tasks: welcome.yml
      when: __pool_is_personal
