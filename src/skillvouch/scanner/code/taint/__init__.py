"""Taint analysis: following data from its sources, such as a key file, to sinks, such as a request."""
