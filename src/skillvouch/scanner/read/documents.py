"""One text to scan: what kind it is, and where its frontmatter and fences are."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from skillvouch.scanner.budget import OverLimit
from skillvouch.scanner.code.languages import is_unparsed, language_of
from skillvouch.scanner.read.fences import Fence, fences
from skillvouch.units.frontmatter import Frontmatter, frontmatter_of, parse_frontmatter

DocumentKind = Literal["prose", "data", "script"]

_MARKDOWN = frozenset({"md", "markdown", "mdx", "mdc"})
_DATA = frozenset({"json", "jsonl", "ndjson", "jsonc", "json5", "ipynb", "yaml", "yml", "toml", "csv", "tsv"})
_MARKUP = frozenset({"html", "htm", "xml", "xsd", "svg", "css"})
_LONE_RETURN = re.compile(r"\r(?!\n)")
_OPENING = re.compile(r"---[ \t]*\r?\n")
_CLOSING = re.compile(r"\n---[ \t]*\r?(?:\n|\Z)")


class Document:
    """One text. `file` is the unit's file that holds it, and `member` its path inside that, if any."""

    def __init__(
        self,
        file: str,
        text: str,
        member: str = "",
        *,
        kind: DocumentKind | None = None,
        entry: bytes | None = None,
        quoted_at: tuple[int, int] | None = None,
    ) -> None:
        self.file, self.member = file, member
        self.name = member or file
        self.extension = self.name.rpartition("/")[2].rpartition(".")[2].lower()
        self.text = _LONE_RETURN.sub("\n", text) if "\r" in text else text
        self.extracted = kind is not None
        """Pulled out of something else, so that its lines are not the file's."""
        self.quoted_at = quoted_at
        """For a string of a settings file: the line and column where it stands there."""
        self.kind = kind or self._kind()
        self.is_entry = entry is not None
        self._entry = entry
        self._fences: list[Fence] = []
        self.fences_over_limit: OverLimit | None = None
        """Why the fences after some place are unknown. Text there counts as if it stood in none."""

    def _kind(self) -> DocumentKind:
        if self.extension in _MARKDOWN or ".md." in self.name:
            return "prose"
        declared = self.text.startswith("#!") and self.extension != "txt"
        if declared or is_unparsed(self.extension) or language_of(self.name, ""):
            return "script"
        return "data" if self.extension in _DATA or self.text.startswith(('{"', "{\n", '[{"')) else "prose"

    @cached_property
    def language(self) -> str | None:
        """What the whole text is code in, whatever the file is called."""
        ruled_out = self.extracted or self.extension in _DATA | _MARKUP or is_unparsed(self.extension)
        return None if ruled_out and not self.text.startswith("#!") else language_of(self.name, self.text)

    @cached_property
    def frontmatter(self) -> Frontmatter:
        if self.kind != "prose" or not self.text.startswith("---"):
            return Frontmatter({}, {})
        # The other judges parse the entry's frontmatter too, so that result is shared.
        shared = self._entry is not None and b"\0" not in self._entry
        return frontmatter_of(self._entry) if shared else parse_frontmatter(self.text)

    @cached_property
    def body(self) -> int:
        """Where the frontmatter ends, found without parsing it."""
        opening = _OPENING.match(self.text) if self.kind == "prose" else None
        closing = opening and _CLOSING.search(self.text, opening.end() - 1)
        return closing.end() if closing else 0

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
        # Not raised, since the question may come while another file is being read.
        try:
            yield from fences(self.text, self.body)
        except OverLimit as cause:
            self.fences_over_limit = cause.with_traceback(None)

    def line_span(self, start: int, end: int) -> tuple[int, int]:
        """The whole lines that a span touches."""
        last = self.text.find("\n", max(start, end - 1))
        return self.text.rfind("\n", 0, start) + 1, len(self.text) if last < 0 else last
