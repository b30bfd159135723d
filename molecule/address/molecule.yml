---
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
    POOL_LAB: address
    POOL_LAB_UP: --network-tools --workers 4
  executor:
    args:
      ansible_playbook: [--inventory=/var/lib/pool-lab/address/inventory]
  playbooks:
    create: ../../lab/create.yml
    destroy: ../../lab/destroy.yml
    # Without a default, molecule skips even the side effects that name their playbook.
    side_effect: move.yml
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - side_effect wrong_address.yml
    - converge
    - idempotence
    - side_effect power_cut.yml
    - side_effect move.yml
    - verify
    - destroy
