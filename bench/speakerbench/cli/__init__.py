"""The command line. It parses and prints; the work is in the library."""
