"""The part of a unit's file that an agent shows the model up front: its name and description."""

import re

from skillvouch.base.text import decode, encoding_of
from skillvouch.units.frontmatter import parse_frontmatter

_LISTED_FIELDS = ("name", "description", "when_to_use", "when-to-use")
# Well above the 1,536 characters that an agent lists.
_MOST_WORDS = 2048


def listed_lines(data: bytes, *, is_toml: bool = False) -> list[tuple[int, int]]:
    """The first and last line of each listed passage."""
    text = decode(data)
    return [
        (text.count("\n", 0, start) + 1, text.count("\n", 0, max(start, end - 1)) + 1)
        for start, end in (_toml_spans(text) if is_toml else _listed_spans(text)[0])
    ]


def listed_head(data: bytes) -> bytes:
    """The file as far as its frontmatter and anything else that is listed go."""
    text, (mark, encoding) = decode(data), encoding_of(data)
    spans, body = _listed_spans(text)
    end = max([body, *(end for _, end in spans)])
    return data[: len(mark) + len(text[:end].encode(encoding))]


def _toml_spans(text: str) -> list[tuple[int, int]]:
    from skillvouch.units.settings.syntax import Unparsable, parse_toml

    try:
        return [(node.start, node.end) for node in parse_toml(text).all(*_LISTED_FIELDS)]
    except Unparsable:
        return [(0, len(text))]


def _listed_spans(text: str) -> tuple[list[tuple[int, int]], int]:
    """Offsets of the listed passages, and of the body."""
    frontmatter = parse_frontmatter(text)
    if frontmatter.error:
        spans = [(frontmatter.start, frontmatter.end)]
    else:
        listed = [
            scalar for scalar in frontmatter.scalars if scalar.keys[:1] and scalar.keys[0] in _LISTED_FIELDS
        ]
        spans = [(scalar.start, scalar.end) for scalar in listed]
    if frontmatter.error or not frontmatter.text("description"):
        # The first paragraph of the body then stands in for the description.
        paragraph = re.compile(r"\s*+(?:[ \t]*+\S[^\n]*+\n?)*+").match(text, frontmatter.body)
        words = re.compile(rf"(?:\s*+\S++){{,{_MOST_WORDS}}}+\s*+").match(text, frontmatter.body)
        spans += [(frontmatter.body, min(paragraph.end(), words.end()))] if paragraph and words else []
    return spans, frontmatter.body
