"""The tables in `patterns/capabilities/`, read on first use."""

import re
from functools import cache
from typing import Any

from skillvouch.base.patterns import shipped_toml

_PART = re.compile(r"\{([a-z_]+)\}")


@cache
def _sections() -> dict[str, Any]:
    return {name: value for file in shipped_toml("capabilities").values() for name, value in file.items()}


def section(name: str) -> Any:
    return _sections()[name]


@cache
def compiled(regex: str) -> re.Pattern[str]:
    """With its parts filled in. Most scans need few of the regexes, so none is compiled before its use."""
    return re.compile(_PART.sub(lambda part: section("parts")[part[1]], regex), re.IGNORECASE | re.MULTILINE)
