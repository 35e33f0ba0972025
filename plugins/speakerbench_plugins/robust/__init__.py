"""The `robust` system: a VAD, features and a classifier made for noise."""
