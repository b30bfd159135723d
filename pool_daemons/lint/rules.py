"""The rule table. Severities, the SARIF header and docs/reference/lint-rules.md all come from here."""

from pool_daemons.lint.host_rules import HOST_RULES
from pool_daemons.lint.rule import ERROR, Rule

INVENTORY_RULES = [
    Rule("I01", ERROR, "A missing manager, submit host or execute host, or a group that is wrong",
         "only an `execute` group", "Put one host in `manager`, and at least one in each of the others."),
    Rule("I02", ERROR, "Two hosts with one address or short name, or an address outside the pool's network",
         "two hosts at 192.0.2.11", "Give each host its own."),
    Rule("I03", ERROR, "A secret in clear text, or a placeholder for one",
         "`pool_password: secret`", "Delete the line to have one generated, or keep it in a vault."),
    Rule("I04", ERROR, "A `pool_` variable that no role reads",
         "`pool_domian: lab.example`", "Correct the name."),
    Rule("I05", ERROR, "A variable whose value cannot be used",
         "`pool_port: many`", "Give it a value of the kind that the message names."),
    Rule("I06", ERROR, "An inventory that cannot be read",
         "broken YAML", "Correct the syntax."),
]  # fmt: skip

RULES = {rule.id: rule for rule in (*INVENTORY_RULES, *HOST_RULES)}
