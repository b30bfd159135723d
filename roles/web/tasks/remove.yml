---
- name: Take the page away
  when: __pool_survey.has_web
  block:
    - name: Stop the page
      ansible.builtin.systemd_service:
        name: condor-web
        enabled: false
        state: stopped

    - name: Delete the page's unit
      pool_files:
        entries:
          - {path: "{{ __pool_web_unit }}", state: absent}

    - name: Tell systemd that the page's unit is gone
      ansible.builtin.systemd_service:
        daemon_reload: true
