"""What is worked out from the shipped patterns, kept in the cache: that work costs more than most scans.

It follows from the rules and the libraries alone, never from a skill. A damaged entry is worked out again.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from skillvouch import cache, limits
from skillvouch.discovery.text import decode
from skillvouch.files import read_regular
from skillvouch.shipped import patterns_dir

T = TypeVar("T")


def remembered(key: tuple[str | bytes, ...], build: Callable[[], T]) -> T:
    """What `build` gives, which must be made of built-in types."""
    name = cache.key("compiled", *key)
    value: T | None = cache.load(name)
    if value is None:
        value = build()
        cache.save(name, value)
    return value


def shipped_toml(folder: str) -> dict[str, dict[str, Any]]:
    """The files in one folder of `patterns/`, parsed, by name."""

    def parse() -> dict[str, dict[str, Any]]:
        import tomllib

        path = os.path.join(patterns_dir(), folder)
        return {
            name: tomllib.loads(decode(read_regular(os.path.join(path, name), limits.SETTINGS_BYTES)[0]))
            for name in sorted(os.listdir(path))
            if name.endswith(".toml")
        }

    return remembered(("toml", folder), parse)
