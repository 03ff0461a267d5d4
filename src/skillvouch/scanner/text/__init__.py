"""Normalising and decoding text, so that rules see what a model would read."""
