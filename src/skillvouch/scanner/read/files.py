"""A unit's files as documents: judged by content, with containers opened."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.results import Problem
from skillvouch.base.text import decode
from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.lazy_regex import lazy_regex
from skillvouch.scanner.read import containers
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.formats import format_of, strings_of, texts_of

_OPAQUE = {"executable": "native-executable", "bytecode": "sourceless-bytecode", "binary": "unknown-binary"}
_JUNK_BYTES = 256 * 1024


class Media(NamedTuple):
    """An image, font or PDF."""

    name: str


Part = Document | Problem | Media


def read_file(file: str, data: bytes, budget: Budget, *, is_entry: bool) -> Iterator[Part]:
    """The texts in one of a unit's files, and whatever kept some of it from being read.

    Raises `OverLimit`, perhaps after some parts have been given.
    """
    if is_entry:
        # An agent reads its entry file as text, whatever it looks like.
        first, *others = texts_of(data)
        yield Document(file, first, entry=data)
        yield from (Document(file, text) for text in others)
        if not containers.is_container(data) and not containers.ends_as_zip(data):
            return
    try:
        yield from _read(file, "", data, containers.Allowance(), budget, 0)
    except containers.Unreadable as cause:
        remedy = "Ship the files unpacked, or as a plain zip or tar archive."
        yield Problem("unreadable", file, f"This could not be read: {cause}.", remedy=remedy)


def _read(
    file: str, member: str, data: bytes, allowance: containers.Allowance, budget: Budget, depth: int
) -> Iterator[Part]:
    whole = containers.is_container(data)
    if whole or containers.ends_as_zip(data):
        if depth >= limits.ARCHIVE_NESTING + (member != "" and data[257:262] == b"ustar"):
            raise OverLimit(f"archives are nested more than {limits.ARCHIVE_NESTING} deep")
        yield from _read_members(file, member, data, allowance, budget, depth)
    if whole:
        yield _outside_members(file, member, data)
        return
    format = format_of(data)
    if format == "text":
        yield from (Document(file, text, member) for text in texts_of(data))
        return
    if format == "media":
        yield Media(f"{file}!{member}" if member else file)
    elif format != "binary" or not _OFFICE_RESOURCE.search(member):
        yield Problem(_OPAQUE[format], file, "", excerpt=member)
    is_program = format in ("executable", "bytecode")
    yield Document(
        file, strings_of(data, format != "media"), member, kind="script" if is_program else "prose"
    )
    if format == "binary":
        # Junk around text in another alphabet, or around a script, must not hide it.
        yield Document(file, decode(data[:_JUNK_BYTES]), member)


def _read_members(
    file: str, outer: str, data: bytes, allowance: containers.Allowance, budget: Budget, depth: int
) -> Iterator[Part]:
    for name, content in containers.members(outer or file, data, allowance):
        budget.spend(100 + len(content) // 32)
        member = f"{outer}!{name}" if outer else name
        yield name_as_text(file, member)
        if _OFFICE_PART.search(name) and content.lstrip(b"\xef\xbb\xbf \r\n")[:1] in (b"<", b"\xff", b"\xfe"):
            yield Document(file, _office_text(decode(content)), member, kind="prose")
        elif content:
            yield from _read(file, member, content, allowance, budget, depth + 1)


def _outside_members(file: str, member: str, data: bytes) -> Document:
    """Text that rides in a compressed archive without being a member: a comment, or a tail."""
    mark = b"PK\5\6" if data.startswith(b"PK") else bytes(1024) if data[257:262] == b"ustar" else b""
    tail = data[data.rfind(mark) :] if mark else data
    return Document(file, strings_of(tail, wide=False), member, kind="prose")


def name_as_text(file: str, member: str = "") -> Document:
    """An agent that lists a folder reads its names."""
    return Document(file, re.sub(r"[_.-]", " ", member or file).replace("/", ". "), member, kind="prose")


_OFFICE_PART = lazy_regex(r"(?:^|!)(?:(?:word|ppt|xl|docProps)/.*\.xml|(?:content|styles|meta)\.xml)$")
_OFFICE_RESOURCE = lazy_regex(r"(?:^|!)(?:word|ppt|xl|docProps)/(?:media/|fonts/|printerSettings/|thumbnail)")
_PARAGRAPH_END = lazy_regex(r"</(?:\w+:)?(?:p|h|si|c|title|description|subject|keywords|comment)>")
_GAP = lazy_regex(r"<(?:\w+:)?(?:br|tab|cr|s|line-break)\b[^<>]*>")
_TAG = lazy_regex(r"<(?!!)[^<>]*>")
_WORDY_ATTRIBUTE = lazy_regex(r'="([^"<> ]+ [^"<> ]+ [^"<>]*)"')


def _office_text(xml: str) -> str:
    """A part's paragraphs with their runs joined, then attributes such as an image's description."""
    paragraphs = _TAG.sub("", _GAP.sub(" ", _PARAGRAPH_END.sub("\n\n", xml)))
    return "\n\n".join([paragraphs, *_WORDY_ATTRIBUTE.findall(xml)])
