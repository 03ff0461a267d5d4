"""The frontmatter fields that decide which unit a name stands for, and what it loads in turn."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch import cache, limits
from skillvouch.files import read_regular

_CLOSING = re.compile(rb"\n---[ \t]*\r?\n")


class Declared(NamedTuple):
    names: tuple[str, ...]
    """Every name that an agent's parser might read."""
    clean: bool
    """Valid YAML with a name and a description, so every agent reads it alike and loads it."""
    skills: tuple[str, ...]
    """What a subagent preloads."""
    fork_agent: str
    """The subagent that a forked skill runs in."""


def declared_by_files(paths: list[str]) -> list[Declared]:
    return declared_by([_read(path) for path in paths])


def declared_by(files: list[bytes]) -> list[Declared]:
    """One cache entry serves the whole list, so that hundreds of skills cost no YAML parser."""
    heads = [data[: closing.end()] if (closing := _CLOSING.search(data)) else data for data in files]
    key = cache.key("declared", *heads)
    rows = cache.load(key)
    if rows is None:
        rows = [tuple(_parse(head)) for head in heads]
        cache.save(key, rows)
    return [Declared._make(row) for row in rows]


def _read(path: str) -> bytes:
    try:
        return read_regular(path, limits.FILE_BYTES)[0]
    except OSError:
        # The unit's snapshot will fail the same way, and that refuses it.
        return b""


def _parse(head: bytes) -> Declared:
    from skillvouch.discovery.frontmatter import parse_frontmatter
    from skillvouch.discovery.text import decode

    text = decode(head)
    frontmatter = parse_frontmatter(text)
    name = frontmatter.text("name")
    clean = bool(name and frontmatter.text("description") and not frontmatter.error)
    names = [name]
    if not clean:
        # Gemini CLI then takes any line that looks like a name.
        lines = re.findall(r"(?im)^[ \t]*name[ \t]*:(.*)", text[: frontmatter.end or len(text)])
        names += [line.strip().strip("'\"") for line in lines]
    return Declared(
        tuple(dict.fromkeys(filter(None, names))),
        clean,
        tuple(dict.fromkeys(_listed(frontmatter.loose.get("skills")))),
        frontmatter.text("agent") if frontmatter.text("context").lower() == "fork" else "",
    )


def _listed(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from re.findall(r"""[^\s,\[\]"']+""", value)
    elif isinstance(value, list):
        for item in value:
            yield from _listed(item)
