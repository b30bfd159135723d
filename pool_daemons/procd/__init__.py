"""The one process that stays root: it starts jobs and helpers under their accounts, and ends them."""
