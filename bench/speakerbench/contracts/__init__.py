"""The records and protocols that pass between the harness and a plugin."""
