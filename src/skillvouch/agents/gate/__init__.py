"""Installed hooks name `launch.py` by its path, so it stays here. The gate itself is `skillvouch.gate`."""
