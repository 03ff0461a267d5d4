"""`hook install` and `hook uninstall`."""
