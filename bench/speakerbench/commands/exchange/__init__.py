"""Audio out to other toolkits, and their scores back in."""
