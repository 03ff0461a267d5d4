"""A shipped pattern as a compiled expression, which is kept in the cache."""

import copyreg
from collections.abc import Callable
from functools import cache
from typing import Any

import regex

from skillvouch.base.cache import cached
from skillvouch.scanner.prose import notation


@cache
def expression(pattern: str) -> regex.Pattern[str]:
    """The expression for a pattern in the shipped notation."""

    def program() -> tuple[Any, ...]:
        return _taken_apart(regex.compile(notation.expand(pattern), regex.MULTILINE))[1]

    rebuild = _taken_apart(regex.compile(""))[0]
    return rebuild(*cached(("regex", regex.__version__, pattern), program))


def _taken_apart(compiled: regex.Pattern[str]) -> tuple[Callable[..., regex.Pattern[str]], tuple[Any, ...]]:
    """A function and the plain values from which it makes the expression again, as pickle would see them."""
    parts: Any = copyreg.dispatch_table[type(compiled)](compiled)
    return parts[0], parts[1]
