"""The rules of `poolctl doctor`."""

from pool_daemons.lint.rule import ERROR, WARNING, Rule

HOST_RULES = [
    Rule("H01", ERROR, "Configuration that a login shell finds and the service does not",
         "`CONDOR_CONFIG` exported in a profile", "Link the file at /etc/condor/condor_config."),
    Rule("H02", ERROR, "A key, password or token that others can read, or with the wrong owner",
         "the pool password at mode 0644", "Make it root's, mode 0600, and replace the secret."),
    Rule("H03", ERROR, "A spool, log or execute directory that anyone can alter",
         "`SPOOL` at mode 0777", "Give it to condor, mode 0755."),
    Rule("H04", ERROR, "Programs built for another architecture",
         "an arm64 build on an x86_64 host", "Install the host's own build."),
    Rule("H05", ERROR, "A service uid that is taken, differs between hosts or disagrees with `CONDOR_IDS`",
         "the uid belongs to another service", "Choose a uid that is free on every host."),
    Rule("H06", WARNING, "A host whose own name resolves to loopback",
         "`127.0.1.1 node1` in /etc/hosts", "Map the name to the pool address."),
    Rule("H07", WARNING, "Hosts or known-hosts files that disagree with the inventory",
         "node1 has no entry for node4", "Run site.yml on all hosts."),
    Rule("H08", WARNING, "Clones that share a machine id or an SSH host key",
         "two hosts with one /etc/machine-id", "Make both afresh on the clone."),
    Rule("H09", ERROR, "The pool's port cannot be reached from another of its hosts",
         "a firewall drops 9618/tcp", "Open the port to the pool's network."),
    Rule("H10", WARNING, "A token that has expired or belongs to another pool",
         "issuer a.example in pool b.example", "Issue a new token."),
    Rule("H11", ERROR, "A signing key or an unrestricted token on a host that only executes",
         "the pool's key copied to a worker", "Remove it, and replace the key."),
    Rule("H12", WARNING, "Little room left for the spool or the logs",
         "98% used", "Free space, or move the directory."),
    Rule("H13", ERROR, "Root logins trusted by host name",
         "workers named in root's `.shosts`", "Remove the file; the pool does not need it."),
]  # fmt: skip
