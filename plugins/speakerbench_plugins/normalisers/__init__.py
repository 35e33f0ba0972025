"""Score normalisation and calibration, which chain after any classifier."""
