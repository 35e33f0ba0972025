"""Suites, entries and boards: the work of `submit` and `leaderboard`."""
