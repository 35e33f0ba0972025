"""The tasks of a run, and the workers that carry them out."""
