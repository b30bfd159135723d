"""Prints the ports that accept a connection. Usage: knock.py ADDRESS PORT..."""

import socket
import sys
from contextlib import suppress

for port in sys.argv[2:]:
    with suppress(OSError), socket.create_connection((sys.argv[1], int(port)), timeout=0.5):
        print(port)
