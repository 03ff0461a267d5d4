"""The shipped pattern files, parsed. Parsing them costs more than most scans, so it is cached."""

import os
from typing import Any

from skillvouch.base import cache, limits
from skillvouch.base.files import read_regular
from skillvouch.base.shipped import patterns_dir
from skillvouch.base.text import decode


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

    return cache.cached(("toml", folder), parse)
