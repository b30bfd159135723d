"""The durable queue: it takes jobs, applies their policy, claims slots and sees each job end exactly once."""
