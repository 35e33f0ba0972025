"""Signal processing that the methods share."""
