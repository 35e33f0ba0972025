"""Scores voice detectors against speech labels."""
