---
argument_specs:
  main:
    short_description: Installs a release of the daemons and puts its commands on everyone's PATH.
    options:
      pool_source:
        type: str
        description: A checkout on the controller to install from, instead of the code that runs the playbook.
      pool_java:
        type: bool
        description: Installs a headless Java runtime on execute hosts.
      pool_packages:
        type: list
        elements: str
        description: More of the distribution's packages, such as Open MPI, compilers or Apptainer.
      pool_upgrade_batch:
        type: raw
        description: How many hosts upgrade.yml takes at a time, after the manager; a number or a percentage.
