"""Speaker classifiers."""
