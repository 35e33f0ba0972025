"""The work of a run: small, stateless tasks whose results are addressed by content."""
