"""Comparing two versions of a unit, for the person who must approve the newer one."""
