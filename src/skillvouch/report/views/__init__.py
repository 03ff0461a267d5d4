"""What particular commands print."""

from collections.abc import Mapping

View = tuple[str, Mapping[str, object]]
"""A result as text for a terminal, and as the fields of a JSON document."""
