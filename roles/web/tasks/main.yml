---
- name: Serve the page
  when: __pool_host.web
  block:
    - name: Install the page's unit
      pool_files:
        entries:
          - {path: "{{ __pool_web_unit }}", content: "{{ lookup('ansible.builtin.template', 'condor-web.service.j2') }}", mode: "0644"}
      register: __pool_web_written

    - name: Run the page
      ansible.builtin.systemd_service:
        name: condor-web
        enabled: true
        daemon_reload: "{{ __pool_web_written.changed }}"
        state: "{{ 'restarted' if __pool_web_written.changed else 'started' }}"
      when: __pool_survey.has_web or not ansible_check_mode

- name: Stop serving the page
  ansible.builtin.include_tasks: remove.yml
  when: not __pool_host.web
