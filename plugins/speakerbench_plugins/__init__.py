"""The built-in methods. They reach the harness through its public API alone."""
