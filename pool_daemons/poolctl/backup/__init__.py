"""`poolctl backup` and `restore`: one host's queue, history, spooled files, fair-share accounts and keys."""
