"""Adding tools to `disallowed-tools` without changing any other byte."""

import re
from collections.abc import Iterator, Sequence

from skillvouch.base.text import decode, encoding_of
from skillvouch.trifecta.declared import names_in
from skillvouch.units.frontmatter import Frontmatter, parse_frontmatter
from skillvouch.units.kinds.skill import Skill

_KEY = Skill.deny_key
_NEWLINE = re.compile(r"\r\n|\r|\n")
_INVALID_BYTE = re.compile("[\udc80-\udcff]")


def with_denied(data: bytes, tools: Sequence[str]) -> bytes | None:
    """`data` with one insertion that also denies `tools`, or None if its YAML has no place for one."""
    mark, encoding = encoding_of(data)
    try:
        text = data[len(mark) :].decode(encoding, "surrogateescape")
    except UnicodeDecodeError:
        return None
    before = parse_frontmatter(_INVALID_BYTE.sub("\ufffd", text))
    if before.error:
        return None
    original = parse_frontmatter(decode(data))
    for offset, insertion in _insertions(text, before, tools):
        cut = len(mark) + len(text[:offset].encode(encoding, "surrogateescape"))
        edited = data[:cut] + insertion.encode(encoding) + data[cut:]
        # YAML has many spellings, so an insertion counts only if it reads back as intended.
        if _only_adds(original, parse_frontmatter(decode(edited)), tools):
            return edited
    return None


def _only_adds(before: Frontmatter, after: Frontmatter, tools: Sequence[str]) -> bool:
    expected = (*names_in(before.fields.get(_KEY)), *tools)
    rest_is_unchanged = after.fields | {_KEY: ""} == before.fields | {_KEY: ""}
    return rest_is_unchanged and names_in(after.fields.get(_KEY)) == expected


def _insertions(text: str, frontmatter: Frontmatter, tools: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Where the tools might go and in what form, likeliest first."""
    found = _NEWLINE.search(text)
    newline = found[0] if found else "\n"
    commas = ", ".join(tools)
    if not frontmatter.present:
        yield 0, f"---{newline}{_KEY}: {commas}{newline}---{newline}"
        return
    keys = [scalar for scalar in frontmatter.scalars if not scalar.keys]
    if _KEY not in frontmatter.fields:
        indent = _line_before(text, keys[0].start) if keys else ""
        for offset in (frontmatter.end, frontmatter.start):
            yield offset, f"{indent}{_KEY}: {commas}{newline}"
        return
    key = max((scalar for scalar in keys if scalar.value == _KEY), key=lambda scalar: scalar.start)
    items = [s for s in frontmatter.scalars if s.keys == (_KEY,) and key.end <= s.start < s.end]
    if not items:
        if opening := re.compile(r"\s*:(\s*\[)?").match(text, key.end):
            yield opening.end(), commas if opening[1] else f" {commas}"
        return
    last = items[-1]
    bullet = _line_before(text, last.start)
    if bullet.strip() == "-" and (line_end := _NEWLINE.search(text, last.end)):
        yield line_end.start(), "".join(newline + bullet + tool for tool in tools)
    end = last.start + len(text[last.start : last.end].rstrip())
    value = frontmatter.fields[_KEY]
    if isinstance(value, str) and text[last.start] in "\"'":
        end -= 1
    separator = " " if isinstance(value, str) and "," not in value and len(names_in(value)) > 1 else ", "
    is_open = isinstance(value, str) and (not value.strip() or value.rstrip().endswith(","))
    yield end, (" " if is_open else separator) + separator.join(tools)


def _line_before(text: str, offset: int) -> str:
    return text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]
