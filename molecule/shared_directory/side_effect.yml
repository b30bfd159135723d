---
- name: A mount in use is not pulled away
  hosts: c-wn1
  gather_facts: false
  tasks:
    - name: Work in the directory
      ansible.builtin.command: systemd-run --unit=busy --service-type=exec --working-directory=/srv/shared sleep 600
      changed_when: true

    - name: Try to remove the mount
      block:
        - name: Run the role
          ansible.builtin.include_role:
            name: shared_directory
            tasks_from: remove
      rescue:
        - name: Keep the message
          ansible.builtin.set_fact:
            refusal: "{{ ansible_failed_result.msg }}"

    - name: Expect a refusal
      ansible.builtin.assert:
        that: refusal is search('End whatever uses /srv/shared')
        quiet: true

    - name: Stop working there
      ansible.builtin.systemd_service:
        name: busy
        state: stopped

- name: Take the worker out of the pool, leaving the firewall open to it
  hosts: c-head
  gather_facts: false
  vars_files: [vars.yml]
  roles:
    - role: shared_directory
      vars:
        __pool_members: ["{{ head }}", "{{ absent_worker }}"]

- name: The export is closed to it
  hosts: c-wn1
  gather_facts: false
  tasks:
    - name: Remove the mount
      ansible.builtin.import_role:
        name: shared_directory
        tasks_from: remove

    - name: Expect no mount, now or at boot
      ansible.builtin.command: grep /srv/shared /proc/mounts /etc/fstab
      changed_when: false
      register: mounted
      failed_when: mounted.rc != 1

    - name: Try to mount it by hand
      ansible.builtin.command: mount.nfs4 192.168.56.210:/srv/shared /mnt
      changed_when: false
      register: mount
      failed_when: mount.stderr is not search('access denied|No such file|not permitted')

- name: Removal keeps the files
  hosts: c-head
  gather_facts: false
  tasks:
    - name: Remove the export
      ansible.builtin.import_role:
        name: shared_directory
        tasks_from: remove

    - name: Expect the files, and no export
      ansible.builtin.shell: exportfs && cat /srv/shared/work/result
      changed_when: false
      register: left
      failed_when: left.stdout != 'c-wn1'
