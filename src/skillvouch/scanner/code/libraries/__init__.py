"""Handlers for library calls: what each function does with its arguments."""
