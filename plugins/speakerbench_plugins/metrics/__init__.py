"""The standard metrics of identification and verification."""
