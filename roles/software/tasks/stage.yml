---
- name: Claim the pool's directory
  pool_files:
    entries:
      - {path: "{{ __pool_dir }}/MANAGED", content: "{{ __pool_managed }}\n", mode: "0644"}
      - {path: "{{ __pool_dir }}/releases", state: directory, mode: "0755"}

# The package lists may be too old to foresee more.
- name: Name the packages that would be installed
  ansible.builtin.debug:
    msg: "{{ __pool_host.packages | join(' ') }}"
  changed_when: true
  when: __pool_host.packages | length > 0 and ansible_check_mode

- name: Install packages with apt
  ansible.builtin.apt:
    name: "{{ item }}"
    update_cache: true
    # HTCondor must not start before it has the pool's configuration.
    policy_rc_d: "{{ 101 if item == ['condor'] else omit }}"
  loop: "{{ [__pool_host.packages | reject('eq', 'condor'), __pool_host.packages | select('eq', 'condor')] | select }}"
  when: __pool_host.packager == 'apt' and not ansible_check_mode

- name: Install packages with dnf
  ansible.builtin.dnf:
    name: "{{ __pool_host.packages }}"
  when: __pool_host.packages | length > 0 and __pool_host.packager == 'dnf' and not ansible_check_mode

- name: Install the release beside the one in use
  when: __pool_host.needs_release and not ansible_check_mode
  block:
    - name: Send the wheels
      ansible.builtin.copy:
        src: "{{ __pool_wheels.bundles[inventory_hostname] }}"
        dest: "{{ __pool_dir }}/releases/wheels.tar"
        mode: "0644"

    - name: Install the wheels
      pool_release:
        bundle: "{{ __pool_dir }}/releases/wheels.tar"
        path: "{{ __pool_dir }}/releases/{{ __pool_release }}"
        python: /usr/bin/python{{ __pool_host.target.python }}
        in_use: "{{ __pool_dir }}/current"
        web: "{{ __pool_host.target.web }}"
