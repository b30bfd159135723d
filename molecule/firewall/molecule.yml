---
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
    POOL_LAB: firewall
    POOL_LAB_UP: --network-tools --workers 4
  executor:
    args:
      ansible_playbook: [--inventory=/var/lib/pool-lab/firewall/inventory]
  playbooks:
    create: ../../lab/create.yml
    destroy: ../../lab/destroy.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, side_effect, destroy]
