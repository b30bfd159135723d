"""`poolctl doctor`. `probe/` gathers facts on a host, and `rules/` judges them here."""
