"""What the schedd and the tools that replace its queue must agree on."""

QUEUE_FORMAT = 1
# Jobs that a restored or salvaged queue lacks still have their numbers in users' logs and on other hosts.
SKIPPED_CLUSTERS = 100_000
