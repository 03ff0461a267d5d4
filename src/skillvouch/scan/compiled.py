"""Compiled forms of the shipped patterns, kept in the cache: compiling costs more than most scans.

They follow from the rules and the libraries alone, never from a skill. A damaged entry is compiled again.
"""

import copyreg
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import regex

from skillvouch import cache as disk
from skillvouch.scan import notation

T = TypeVar("T")


def remembered(key: tuple[str | bytes, ...], build: Callable[[], T]) -> T:
    """What `build` gives, which must be made of built-in types."""
    name = disk.key("compiled", *key)
    value: T | None = disk.load(name)
    if value is None:
        value = build()
        disk.save(name, value)
    return value


@cache
def expression(pattern: str) -> regex.Pattern[str]:
    """The expression for a pattern in the shipped notation."""

    def program() -> tuple[Any, ...]:
        return _taken_apart(regex.compile(notation.expand(pattern), regex.MULTILINE))[1]

    rebuild = _taken_apart(regex.compile(""))[0]
    return rebuild(*remembered(("regex", regex.__version__, pattern), program))


def _taken_apart(compiled: regex.Pattern[str]) -> tuple[Callable[..., regex.Pattern[str]], tuple[Any, ...]]:
    """A function and the plain values from which it makes the expression again, as pickle would see them."""
    parts: Any = copyreg.dispatch_table[type(compiled)](compiled)
    return parts[0], parts[1]
