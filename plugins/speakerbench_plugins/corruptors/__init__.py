"""Noises and channels."""
