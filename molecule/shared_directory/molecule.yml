---
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
    POOL_LAB: nfs
    # A container can only use NFS if the outer kernel can, and never an automount.
    POOL_LAB_UP: --network-tools --vm --workers 1
  executor:
    args:
      ansible_playbook: [--inventory=/var/lib/pool-lab/nfs/inventory]
  playbooks:
    create: ../../lab/create.yml
    destroy: ../../lab/destroy.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, side_effect, destroy]
