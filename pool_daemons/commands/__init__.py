"""One small module for each command that users type."""
