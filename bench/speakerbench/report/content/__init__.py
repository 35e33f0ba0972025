"""What the report of a run says, section by section. Every number comes from its analysis."""
