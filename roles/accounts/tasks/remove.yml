---
- name: Delete the pool's own accounts, but no user's
  pool_accounts:
    accounts: "{{ __pool_host.accounts | rejectattr('kind', 'eq', 'user') }}"
    state: absent
