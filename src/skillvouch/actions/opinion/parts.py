"""A unit's text in parts that fit a model's context."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from skillvouch.base.paths import posix_name
from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.files import read_file
from skillvouch.scanner.secrets import redacted
from skillvouch.units.mentions import file_type
from skillvouch.units.model import Snapshot

# So that a sentence which is cut at the end of one piece stands whole in the next.
_OVERLAP = 400
# A plugin keeps these outside an agent's folder, and they hold keys there too.
_SETTINGS_ANYWHERE = re.compile(r"(?:^|/)(?:settings(?:\.local)?|mcp)\.json$", re.IGNORECASE)


class Piece(NamedTuple):
    """Redacted text from one document."""

    document: Document
    first_line: int
    text: str


def parts_of(snapshot: Snapshot, size: int) -> list[list[Piece]]:
    """Small files share a part, and a large one is spread over several. The entry file comes first."""
    parts: list[list[Piece]] = []
    room = 0
    for document in _documents(snapshot):
        for piece in _pieces(document, size):
            if len(piece.text) > room:
                parts.append([])
                room = size
            parts[-1].append(piece)
            room -= len(piece.text) + len(document.name)
    return parts


def _documents(snapshot: Snapshot) -> Iterator[Document]:
    """The unit's own texts. The project's files that it refers to are not its to send."""
    for name in sorted(snapshot.files, key=lambda name: name != snapshot.entry):
        file = snapshot.files[name]
        # A link may give a private file a harmless name.
        if _is_private(name) or _is_private(posix_name(file.disk_path)):
            continue
        budget = Budget()
        budget.allow_for(name, len(file.data))
        # The scan reports a file that is past a limit.
        with suppress(OverLimit):
            for part in read_file(name, file.data, budget, is_entry=name == snapshot.entry):
                # What is extracted and no member is the strings in a binary file.
                if isinstance(part, Document) and (part.member or not part.extracted):
                    yield from () if _is_private(part.member.rpartition("!")[2]) else (part,)


def _is_private(path: str) -> bool:
    return file_type(path) in ("credentials", "settings") or bool(_SETTINGS_ANYWHERE.search(path))


def _pieces(document: Document, size: int) -> Iterator[Piece]:
    text, line = redacted(document.text), 1
    step = size - _OVERLAP
    for start in range(0, max(len(text) - _OVERLAP, 1), step) if text.strip() else ():
        yield Piece(document, line, text[start : start + size])
        line += text.count("\n", start, start + step)
