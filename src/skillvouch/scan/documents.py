"""A unit's files as texts to scan, with containers opened."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from skillvouch import limits
from skillvouch.discovery.frontmatter import Frontmatter, frontmatter_of, parse_frontmatter
from skillvouch.discovery.text import decode
from skillvouch.results import Problem
from skillvouch.scan import containers
from skillvouch.scan.code import Language, language_of
from skillvouch.scan.formats import format_of, strings_of, texts_of
from skillvouch.scan.regions import Fence, fences

Kind = Literal["prose", "data", "script"]

_MARKDOWN = frozenset({"md", "markdown", "mdx", "mdc"})
_DATA = frozenset("json jsonl ndjson jsonc json5 ipynb yaml yml toml csv tsv".split())
_MARKUP = frozenset("html htm xml xsd svg css".split())
# Languages that the command rules do not read. Their strings and comments are still a script's.
_OTHER_CODE = frozenset("c cc cpp cs go h java kt lua php pl r rb rs scala sql swift yar yara".split())
_LONE_RETURN = re.compile(r"\r(?!\n)")
_OPAQUE = {"executable": "native-executable", "bytecode": "sourceless-bytecode", "binary": "unknown-binary"}


class Document:
    """One text. `file` is the unit's file that holds it, and `member` its path inside that, if any."""

    def __init__(
        self, file: str, text: str, member: str = "", *, kind: Kind | None = None, data: bytes | None = None
    ) -> None:
        self.file, self.member = file, member
        self.name = member or file
        self.extension = self.name.rpartition("/")[2].rpartition(".")[2].lower()
        self.text = _LONE_RETURN.sub("\n", text) if "\r" in text else text
        self.extracted = kind is not None
        """Pulled out of something else, so that its lines are not the file's."""
        self.kind = kind or self._kind()
        self.is_entry = False
        self._data = data
        self._fences: list[Fence] = []

    def _kind(self) -> Kind:
        if self.extension in _MARKDOWN:
            return "prose"
        declared = self.text.startswith("#!") and self.extension != "txt"
        if declared or self.extension in _OTHER_CODE or language_of(self.name, ""):
            return "script"
        return "data" if self.extension in _DATA or self.text.startswith(('{"', "{\n", '[{"')) else "prose"

    @cached_property
    def language(self) -> Language | None:
        """What the whole text is code in, whatever the file is called."""
        if not self.text.startswith("#!") and (
            self.extracted or self.extension in _DATA | _MARKUP | _OTHER_CODE
        ):
            return None
        return language_of(self.name, self.text)

    @cached_property
    def frontmatter(self) -> Frontmatter:
        if self.kind != "prose" or not self.text.startswith("---"):
            return Frontmatter({}, {})
        return parse_frontmatter(self.text) if self._data is None else frontmatter_of(self._data)

    @cached_property
    def body(self) -> int:
        """Where the frontmatter ends, found without parsing it."""
        block = re.match(r"---[ \t]*\r?\n(?:.*\n)*?---[ \t]*\r?(?:\n|\Z)", self.text)
        return block.end() if block and self.kind == "prose" else 0

    def fence_at(self, offset: int) -> Fence | None:
        """The fence whose code holds the offset. The text is parsed only as far as that."""
        if offset <= self._first_fence_mark:
            return None
        found = self._fences
        while (not found or found[-1].code_start <= offset) and (fence := next(self._later_fences, None)):
            found.append(fence)
        index = bisect_right(found, offset, key=lambda fence: fence.code_start) - 1
        return found[index] if index >= 0 and offset < found[index].code_end else None

    @cached_property
    def _first_fence_mark(self) -> int:
        marks = [
            self.text.find(mark) for mark in ("```", "~~~") if self.kind == "prose" and not self.extracted
        ]
        return min((mark for mark in marks if mark >= 0), default=len(self.text))

    @cached_property
    def _later_fences(self) -> Iterator[Fence]:
        return fences(self.text, self.body)

    def line_span(self, start: int, end: int) -> tuple[int, int]:
        """The whole lines that a span touches."""
        last = self.text.find("\n", max(start, end - 1))
        return self.text.rfind("\n", 0, start) + 1, len(self.text) if last < 0 else last


class Media(NamedTuple):
    """An image, font or PDF."""

    name: str


def read_file(
    file: str, data: bytes, budget: containers.Budget, *, is_entry: bool
) -> Iterator[Document | Problem | Media]:
    if is_entry and (containers.is_container(data) or format_of(data) != "text"):
        # An agent reads its entry file as text, whatever it looks like.
        yield Document(file, decode(data), data=data)
    try:
        yield from _read(file, "", data, budget, 0)
    except containers.Unreadable as cause:
        remedy = "Ship the files unpacked, or as a plain zip or tar archive."
        yield Problem("unreadable", file, f"This could not be read: {cause}.", remedy=remedy)
    except containers.OverLimit as cause:
        yield Problem("over-limit", file, f"This is past a limit: {cause}.")


def _read(
    file: str, member: str, data: bytes, budget: containers.Budget, depth: int
) -> Iterator[Document | Problem | Media]:
    whole = containers.is_container(data)
    if whole or containers.ends_as_zip(data):
        if depth >= limits.ARCHIVE_NESTING + (member != "" and data[257:262] == b"ustar"):
            raise containers.OverLimit(f"archives are nested more than {limits.ARCHIVE_NESTING} deep")
        yield from _read_members(file, member, data, budget, depth)
    if whole:
        yield from _outside_members(file, member, data)
        return
    format = format_of(data)
    if format == "text":
        first, *others = texts_of(data)
        yield Document(file, first, member, data=data if b"\0" not in data else None)
        yield from (Document(file, text, member) for text in others)
        return
    if format == "media":
        yield Media(f"{file}!{member}" if member else file)
    elif format != "binary" or not _is_office_part(member):
        yield Problem(_OPAQUE[format], file, "", excerpt=member)
    yield Document(
        file,
        strings_of(data, wide=format != "media"),
        member,
        kind="prose" if format in ("media", "binary") else "script",
    )
    if format == "binary":
        # Junk around text in another alphabet, or around a script, must not hide it.
        yield Document(file, decode(data[:_JUNK_BYTES]), member)


_JUNK_BYTES = 256 * 1024


def _read_members(
    file: str, outer: str, data: bytes, budget: containers.Budget, depth: int
) -> Iterator[Document | Problem | Media]:
    for name, content in containers.members(outer or file, data, budget):
        member = f"{outer}!{name}" if outer else name
        yield name_as_text(file, member)
        if _is_office_part(name) and content.lstrip(b"\xef\xbb\xbf \r\n")[:1] in (b"<", b"\xff", b"\xfe"):
            yield Document(file, _office_text(decode(content)), member, kind="prose")
        elif content:
            yield from _read(file, member, content, budget, depth + 1)


def _outside_members(file: str, member: str, data: bytes) -> Iterator[Document]:
    """Text that rides in a compressed archive without being a member: a comment, or a tail."""
    if data.startswith(b"PK"):
        yield Document(file, strings_of(data[data.rfind(b"PK\5\6") :], wide=False), member, kind="prose")
    elif data[257:262] == b"ustar":
        yield Document(file, strings_of(data[data.rfind(bytes(1024)) :], wide=False), member, kind="prose")
    else:
        yield Document(file, strings_of(data, wide=False), member, kind="prose")


def name_as_text(file: str, member: str = "") -> Document:
    """An agent that lists a folder reads its names."""
    return Document(file, re.sub(r"[_.-]", " ", member or file).replace("/", ". "), member, kind="prose")


_OFFICE_PART = re.compile(
    r"(?:^|!)(?:(?:word|ppt|xl|docProps)/.*\.(?:xml|bin)|(?:content|styles|meta)\.xml)$"
)
_PARAGRAPH_END = re.compile(r"</(?:\w+:)?(?:p|h|si|c|title|description|subject|keywords|comment)>")
_GAP = re.compile(r"<(?:\w+:)?(?:br|tab|cr|s|line-break)\b[^<>]*>")
_TAG = re.compile(r"<(?!!)[^<>]*>")
_WORDY_ATTRIBUTE = re.compile(r'="([^"<> ]+ [^"<> ]+ [^"<>]*)"')


def _is_office_part(member: str) -> bool:
    return _OFFICE_PART.search(member) is not None and "vbaProject" not in member


def _office_text(xml: str) -> str:
    """A part's paragraphs with their runs joined, then attributes such as an image's description."""
    paragraphs = _TAG.sub("", _GAP.sub(" ", _PARAGRAPH_END.sub("\n\n", xml)))
    return "\n\n".join([paragraphs, *_WORDY_ATTRIBUTE.findall(xml)])
