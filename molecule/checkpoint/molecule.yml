---
prerun: false
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
    ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "false"  # there is none until the lab is up
    POOL_LAB: checkpoint
    POOL_LAB_UP: --offer gcc,libc6-dev
  executor:
    args:
      ansible_playbook: [--inventory=/var/lib/pool-lab/checkpoint/inventory]
  playbooks:
    create: ../../lab/create.yml
    converge: ../../site.yml
    destroy: ../../lab/destroy.yml
verifier:
  name: testinfra
  # Each test starts from the pool that the one before it left.
  options: {exitfirst: true, timeout: "900", durations: "20", verbose: true, r: P}
scenario:
  test_sequence: [destroy, create, verify, destroy]
