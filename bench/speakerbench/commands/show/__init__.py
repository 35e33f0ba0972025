"""Draws one file as the methods see it."""
