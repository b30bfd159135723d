"""Pool hosts as systemd-nspawn containers on a private bridge. Standard library only."""
