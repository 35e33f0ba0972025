"""Experiments that run by name, and the pages that set their results beside the papers'."""
