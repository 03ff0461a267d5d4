"""The frontmatter fields that decide which unit a name stands for, and what it loads in turn."""

import os
from collections.abc import Iterator

from skillvouch.base import cache, limits
from skillvouch.base.files import read_regular
from skillvouch.base.lazy import re
from skillvouch.base.quick_typing import NamedTuple

_WITHOUT_WAITING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_USUAL_BYTES = 2048
_MOST_BYTES = 4 * limits.FRONTMATTER_CHARS + _USUAL_BYTES


class Declared(NamedTuple):
    names: tuple[str, ...]
    """Every name that an agent's parser might read."""
    clean: bool
    """Valid YAML with a name and a description, so every agent reads it alike and loads it."""
    skills: tuple[str, ...]
    """What a subagent preloads."""
    fork_agent: str | None
    """The subagent that a forked skill runs in: "" for the agent's default, None if it is not forked."""


def declared_by(data: bytes) -> Declared:
    """Cached, because importing a YAML parser would take longer than the rest of an activation."""
    head = _cut(data) or data
    return Declared._make(cache.cached(("declared", head), lambda: tuple(parse(head))))


def read_head(path: str) -> bytes:
    """A file as far as its frontmatter goes. An unreadable one has none, and its snapshot will refuse it."""
    try:
        if path.lower().endswith(".toml"):
            data = read_regular(path, limits.FILE_BYTES)[0]
            return cache.cached(("toml head", data), lambda: _toml_as_frontmatter(data))
        descriptor = os.open(path, _WITHOUT_WAITING)
        try:
            start = os.read(descriptor, _USUAL_BYTES)
        finally:
            os.close(descriptor)
        return _cut(start) or _cut(whole := read_regular(path, limits.FILE_BYTES)[0]) or whole[:_MOST_BYTES]
    except OSError:
        return b""


def _toml_as_frontmatter(data: bytes) -> bytes:
    import json

    from skillvouch.units.toml_files import fields_of

    return f"---\nname: {json.dumps(str(fields_of(data).get('name', '')))}\n---\n".encode()


def _cut(data: bytes) -> bytes:
    """As far as the first later line that is `---`, or nothing."""
    end = 0
    while (start := data.find(b"\n---", end)) >= 0 and (end := data.find(b"\n", start + 4)) >= 0:
        if not data[start + 4 : end].removesuffix(b"\r").strip(b" \t"):
            return data[: end + 1]
    return b""


def parse(head: bytes) -> Declared:
    from skillvouch.base.text import decode
    from skillvouch.units.frontmatter import parse_frontmatter

    text = decode(head)
    frontmatter = parse_frontmatter(text)
    name = frontmatter.text("name")
    clean = bool(name and frontmatter.text("description") and not frontmatter.error)
    names = [name]
    if not clean:
        # An agent may then take any line that looks like a name.
        lines = re.findall(r"(?im)^[ \t]*name[ \t]*:(.*)", text[: frontmatter.end or len(text)])
        names += [line.strip().strip("'\"") for line in lines]
    return Declared(
        tuple(dict.fromkeys(filter(None, names))),
        clean,
        tuple(dict.fromkeys(_listed(frontmatter.loose.get("skills")))),
        frontmatter.text("agent") if frontmatter.text("context").lower() == "fork" else None,
    )


def _listed(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from re.findall(r"""[^\s,\[\]"']+""", value)
    elif isinstance(value, list):
        for item in value:
            yield from _listed(item)
