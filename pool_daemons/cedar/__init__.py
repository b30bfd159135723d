"""The door for HTCondor's own clients: it proves who is calling, and puts their requests to our daemons."""
