"""Which files are scripts, and in what language, by the table in `patterns/capabilities/languages.toml`."""

import re
from functools import cache
from typing import NamedTuple

from skillvouch.base.patterns import shipped_toml
from skillvouch.units.model import Resource


class ScriptLanguage(NamedTuple):
    names: str = ""
    comments: str = "hash"
    commands: bool = False


@cache
def _by_name() -> dict[str, ScriptLanguage]:
    rows = shipped_toml("capabilities")["languages.toml"]["languages"].values()
    return {name: ScriptLanguage(**row) for row in rows for name in row["names"].split()}


def language_named(name: str) -> ScriptLanguage | None:
    return _by_name().get(name.lower().rstrip("0123456789")) or _by_name().get(name.lower())


def is_script(file: str, resource: Resource) -> bool:
    return script_language(file, resource.data[:200].decode("latin-1")) is not None


def script_language(file: str, head: str) -> ScriptLanguage | None:
    """By the shebang in `head`, then by the file's name. None for a file that is no script."""
    by_name = language_named(file.rpartition("/")[2].rpartition(".")[2])
    if not head.startswith("#!"):
        return by_name
    words = re.findall(r"[A-Za-z]+", head[:200].partition("\n")[0])
    return next(filter(None, map(language_named, words)), by_name or ScriptLanguage())
