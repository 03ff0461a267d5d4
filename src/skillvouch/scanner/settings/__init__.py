"""Judging an agent's settings, from the facts that `units.settings` reads.

parts.py hands a file's commands and text to the other rules, and checks.py applies the rules about settings.
meanings.py and unasked.py put facts into words for reports.
"""
