"""Code fences in Markdown, as a CommonMark parser sees them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from skillvouch.scan.normalise import Offsets, utf8

_OPENING = re.compile(r"`{3,}|~{3,}")
# The parser rejects lone surrogates, and nothing outside ASCII has a bearing on blocks.
_ASCII = bytes(byte if 0 < byte < 128 else ord(",") for byte in range(256))
_BREAK = re.compile(r"\r\n|\r|\n")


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
    data = utf8(text[body:])
    offsets = Offsets(data)
    events = pyromark.events_with_range(data.translate(_ASCII).decode(), merge_text=True)
    for event, span in events:
        if _opens_fence(event):
            inner, code = next(events)
            code_end = code["end"] if isinstance(inner, dict) and "Text" in inner else span["start"]
            first, last, end = (body + offsets(offset) for offset in (span["start"], code_end, span["end"]))
            yield _fence(text, first, last, end)


def _opens_fence(event: Any) -> bool:
    start = event.__class__ is dict and event.get("Start")
    return start.__class__ is dict and start.get("CodeBlock").__class__ is dict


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
