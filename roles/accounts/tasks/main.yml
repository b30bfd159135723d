---
- name: Make the accounts
  pool_accounts:
    accounts: "{{ __pool_host.accounts }}"
