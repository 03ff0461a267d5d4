"""`add --as`: giving a skill another `name`, which most agents go by, in a way that can be repeated."""

import re

from skillvouch.units.frontmatter import frontmatter_of

_NOTE = b"# Renamed by skillvouch from "
_NAME_LINE = re.compile(rb"(?m)^name:[ \t]*([^\r\n]*)(\r?\n)")
_NOT_TEXT = re.compile(r"(?i)\d.*|true|false|null|yes|no|on|off|y|n")


def renamed(data: bytes, name: str) -> bytes:
    """A SKILL.md that declares `name`. It is left as it is unless that one line can be all that changes."""
    line = _NAME_LINE.search(data)
    if line is None or (before := frontmatter_of(data).loose).get("name", name) == name:
        return data
    value = (f'"{name}"' if _NOT_TEXT.fullmatch(name) else name).encode("utf-8", "replace")
    new = b"".join((data[: line.start()], _NOTE, line[1], line[2], b"name: ", value, data[line.start(2) :]))
    return new if frontmatter_of(new).loose == before | {"name": name} else data


def was_renamed(data: bytes) -> bool:
    return b"\n" + _NOTE in data
