"""The shell that every daemon has round its core: start-up, logs, connections and listings."""
