---
prerun: false
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
    ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "false"  # there is none until the lab is up
    POOL_LAB: faults
    POOL_LAB_UP: --workers 2
  executor:
    args:
      ansible_playbook: [--inventory=/var/lib/pool-lab/faults/inventory]
  playbooks:
    create: ../../lab/create.yml
    converge: ../../site.yml
    destroy: ../../lab/destroy.yml
verifier:
  name: testinfra
  options: {capture: "no", timeout: "1500", verbose: true}
scenario:
  test_sequence: [destroy, create, verify, destroy]
