"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, cast


class _LazyRegex:
    def __init__(self, regex: str, flags: int) -> None:
        self._arguments = regex, flags

    def __getattr__(self, name: str) -> Any:
        found = self.__dict__[name] = getattr(re.compile(*self._arguments), name)
        return found


def lazy_regex(regex: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled on first use: most scans never need it, and compiling would slow every start."""
    return cast("re.Pattern[str]", _LazyRegex(regex, flags))
