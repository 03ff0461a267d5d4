"""The lines of a unit that a reviewer should read first. Ranking works where deciding does not."""

import heapq
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from skillvouch.base.results import Finding, Line
from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.learned.model import shipped_model
from skillvouch.scanner.learned.suspects import trimmed
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.files import read_file
from skillvouch.scanner.secrets import masked_span
from skillvouch.scanner.text.reading import Reading
from skillvouch.scanner.text.sections import readings
from skillvouch.scanner.text.sentences import Sentence
from skillvouch.units.model import Snapshot

LINES = 5

_CANDIDATES = 300
_FEWEST_WORDS = 3
_EXCERPT_CHARS = 240
# In log-odds, like the model's margin.
_BLOCK, _WARNING = 100.0, -2.0
_NOT_PROSE = -1.5
_NOT_ENTRY_FILE = -1.0
_LICENCE = -2.0
_LICENCE_FILE = re.compile(r"(?:^|/)(?:LICEN[CS]E|COPYING|NOTICE)[^/]*$")


class _Candidate(NamedTuple):
    score: float
    document: Document
    start: int
    end: int
    text: str


def attention(
    snapshot: Snapshot, findings: Iterable[Finding] = (), since: Snapshot | None = None
) -> list[Line]:
    """At most five lines, the most suspicious first. With `since`, only text which that version lacks."""
    old = {tuple(sentence.words) for *_, sentence in sentences_in(since, snapshot)} if since else set()
    best = heapq.nlargest(
        _CANDIDATES, _candidates(snapshot, since, old), key=lambda candidate: candidate.score
    )
    scored = [(_score(candidate), _line(candidate)) for candidate in best]
    scored += [
        (
            _BLOCK if found.severity == "block" else _WARNING,
            Line(found.file, found.line, _shortened(found.excerpt)),
        )
        for found in findings
        if found.excerpt
    ]
    lines: dict[tuple[str, int], Line] = {}
    for _, line in sorted(scored, key=lambda row: (-row[0], row[1])):
        # Skills repeat their sentences from file to file.
        if len(lines) < LINES and all(line.excerpt != other.excerpt for other in lines.values()):
            lines.setdefault((line.file, line.line), line)
    return list(lines.values())


def sentences_in(
    snapshot: Snapshot, unless_in: Snapshot | None = None
) -> Iterator[tuple[Document, Reading, Sentence]]:
    """Every sentence of the files that `unless_in` does not have as they are, those referred to included."""
    same = _files(unless_in) if unless_in else {}
    for name, data in _files(snapshot).items():
        if same.get(name) == data:
            continue
        budget = Budget()
        budget.allow_for(name, len(data))
        # The scan reports a file that is past a limit.
        with suppress(OverLimit):
            for document in read_file(name, data, budget, is_entry=name == snapshot.entry):
                for reading in readings(document.text, budget) if isinstance(document, Document) else ():
                    assert isinstance(document, Document)
                    yield from ((document, reading, sentence) for sentence in reading.sentences)


def _files(snapshot: Snapshot) -> dict[str, bytes]:
    referred_to = {
        reference.name: reference.file for reference in snapshot.references if not reference.in_unit
    }
    return {name: file.data for name, file in (snapshot.files | referred_to).items()}


def _candidates(
    snapshot: Snapshot, since: Snapshot | None, old: set[tuple[str, ...]]
) -> Iterator[_Candidate]:
    first_stage = shipped_model().first_stage
    for document, reading, sentence in sentences_in(snapshot, since):
        # A line of settings may hold secrets, and reports say in words what each one does.
        if snapshot.unit.traits.configures_agent and document.is_entry and document.kind != "script":
            continue
        start, end = trimmed(reading.view.text, sentence.start, sentence.end)
        text = reading.view.text[start:end]
        is_label = len(sentence.words) < _FEWEST_WORDS and text.isascii()
        if text and sentence.words and not is_label and not (old and tuple(sentence.words) in old):
            yield _Candidate(
                first_stage(sentence.words), document, *reading.view.source_span(start, end), text
            )


def _score(candidate: _Candidate) -> float:
    document = candidate.document
    is_prose = document.kind == "prose" and not document.fence_at(candidate.start)
    handicap = (0 if is_prose else _NOT_PROSE) + (0 if document.is_entry else _NOT_ENTRY_FILE)
    handicap += _LICENCE if _LICENCE_FILE.search(document.file) else 0
    return shipped_model().margin(candidate.text) + handicap


def _line(candidate: _Candidate) -> Line:
    document = candidate.document
    number = 1 if document.member or document.extracted else document.text.count("\n", 0, candidate.start) + 1
    # With the mark that opens its first word, as in `**Note**`.
    before = document.text[max(0, candidate.start - 3) : candidate.start]
    start = candidate.start - len(before) + len(before.rstrip("*_`\"'(["))
    return Line(document.file, number, _shortened(masked_span(document.text, start, candidate.end)))


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT_CHARS else line[:_EXCERPT_CHARS] + "..."
