"""Handlers for shell and PowerShell commands: what each program does with its arguments and input."""
