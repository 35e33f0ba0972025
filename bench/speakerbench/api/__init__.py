"""The benchmark from Python."""
