"""The door for people who have no login on the pool: TLS, a token or a certificate, and the map file."""
