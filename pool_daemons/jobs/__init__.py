"""Facts about jobs that commands and daemons share: states, attributes, hold codes and the user log."""
