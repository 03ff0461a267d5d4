"""The rules for what a text says."""
