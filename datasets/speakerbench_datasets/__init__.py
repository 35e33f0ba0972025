"""Corpus readers, downloads and the synthetic corpus."""
