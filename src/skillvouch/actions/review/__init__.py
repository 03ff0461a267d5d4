"""Reviewing changes: what they mean, waivers, and judging against a base commit."""
