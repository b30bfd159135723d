"""Offers this host's slots, runs jobs on them under leases, and enforces the machine owner's policy."""
