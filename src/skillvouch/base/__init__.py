"""Shared by every layer: errors, limits, paths, safe file writes, the cache, git and the audit log."""
