"""From an experiment to its cells and trials, before any method runs."""
