"""From an experiment and a corpus to the trials and cells that a run will score."""
