"""Synthetic voices, for the `synthetic` corpus and for babble."""
