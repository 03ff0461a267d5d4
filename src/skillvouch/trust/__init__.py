"""Every decision to trust. Nothing here does I/O."""
