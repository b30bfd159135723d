---
- name: Read the addresses and routes
  ansible.builtin.shell: ip -json -4 address show host0; ip -json -4 address show nat0; ip -json route show default
  changed_when: false
  register: shown

- name: Expect one address on host0, with the gateway, the MTU and the other interface as they were
  vars:
    host0: "{{ (shown.stdout_lines[0] | from_json)[0] }}"
    nat0: "{{ (shown.stdout_lines[1] | from_json)[0] }}"
  ansible.builtin.assert:
    that:
      - host0.addr_info | map(attribute='local') | list == [expected.address]
      - host0.addr_info[0].dynamic | default(false) == expected.leased
      - host0.mtu == 1400
      - nat0.addr_info | map(attribute='local') | list == ['10.0.2.15']
      - shown.stdout_lines[2] | from_json | map(attribute='gateway') | list == [router]
    fail_msg: "{{ shown.stdout }}"
    quiet: true
