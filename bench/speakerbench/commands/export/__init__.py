"""A run's audio and trial lists, written for other toolkits."""
