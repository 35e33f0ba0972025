"""Readers for the files that users bring: audio, tables, trial lists, labels."""
