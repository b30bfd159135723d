"""The startd: slots, leases and the machine owner's policy."""
