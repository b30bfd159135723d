"""Holds the ads of the pool's members, and pushes changes of slots to the negotiator."""
