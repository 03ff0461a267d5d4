"""The lockfile, comparison with it, and restoring from it."""
