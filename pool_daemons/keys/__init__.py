"""The pool's certificate authority and each host's key. Every function works on a key directory (POOL_KEY_DIR)."""
