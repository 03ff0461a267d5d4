"""Code fences in Markdown, as a CommonMark parser sees them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from skillvouch.base import limits
from skillvouch.scanner.budget import OverLimit
from skillvouch.scanner.text.normalise import Offsets, utf8

_OPENING = re.compile(r"`{3,}|~{3,}")
# The parser rejects lone surrogates, and nothing outside ASCII has a bearing on blocks.
_ASCII = bytes(byte if 0 < byte < 128 else ord(",") for byte in range(256))
_BREAK = re.compile(r"\r\n|\r|\n")
# The parser builds a tree of all it is given, with a node for each mark.
_PIECE_CHARS = 1024 * 1024
_NOT_MARKS = bytes(byte for byte in range(256) if byte not in b"\n\\*_`[]<>!&+-)")


class Fence(NamedTuple):
    """`text[start:end]` is the whole fence, and `text[code_start:code_end]` the lines inside it."""

    start: int
    code_start: int
    code_end: int
    end: int
    info: str
    closed: bool


def fences(text: str, body: int = 0) -> Iterator[Fence]:
    """The fences of `text[body:]`, in order."""
    start, size = body, _PIECE_CHARS
    while (end := text.find("\n", start + size) + 1) > 0:
        # The last block may go on after the cut, so it is parsed again with what follows.
        last = _last_block(text, start, end)
        yield from _fences_in(text, start, last)
        start, size = (last, _PIECE_CHARS) if last > start else (start, 2 * (end - start))
    yield from _fences_in(text, start, len(text))


def _parse(text: str, start: int, end: int) -> tuple[Iterator[tuple[Any, Any]], Offsets]:
    data = utf8(text[start:end])
    most = limits.MARKDOWN_BLOCK_MARKS
    if len(data) > most and len(data.translate(None, _NOT_MARKS)) > most:
        raise OverLimit(f"one Markdown block in it has more than {most:,} lines and marks")
    return iter(pyromark.events_with_range(data.translate(_ASCII).decode(), merge_text=True)), Offsets(data)


def _last_block(text: str, start: int, end: int) -> int:
    """The last outermost block that follows a blank line. Nothing before it bears on how it is read."""
    events, offsets = _parse(text, start, end)
    blocks: list[int] = []
    depth = 0
    for event, span in events:
        if not depth:
            blocks.append(span["start"])
        if event.__class__ is dict:
            depth += ("Start" in event) - ("End" in event)
    for block in reversed(blocks):
        line = text.rfind("\n", start, start + offsets(block)) + 1
        # Right under a link definition, which is no event, a line can mean something else.
        if line > start and not text[text.rfind("\n", 0, line - 1) + 1 : line].strip(" \t\r\n"):
            return line
    return start


def _fences_in(text: str, start: int, end: int) -> Iterator[Fence]:
    events, offsets = _parse(text, start, end)
    for event, span in events:
        # A file has an event for every few words, so most are ruled out without a call.
        if event.__class__ is dict and "Start" in event and _is_fence(event["Start"]):
            inner, code = next(events)
            code_end = code["end"] if isinstance(inner, dict) and "Text" in inner else span["start"]
            yield _fence(text, *(start + offsets(at) for at in (span["start"], code_end, span["end"])))


def _is_fence(tag: Any) -> bool:
    return tag.__class__ is dict and tag.get("CodeBlock").__class__ is dict


def _fence(text: str, start: int, code_end: int, end: int) -> Fence:
    opening = _OPENING.search(text, start, end)
    assert opening
    first_break = _BREAK.search(text, opening.end(), end)
    code_start = first_break.end() if first_break else end
    code_end = max(code_end, code_start)
    # What the parser did not count as code is the closing line, if there is one.
    closed = opening[0] in text[code_end:end]
    return Fence(
        start, code_start, code_end if closed else end, end, text[opening.end() : code_start].strip(), closed
    )
