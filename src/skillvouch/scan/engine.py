"""The scan: a snapshot in, findings out.

Each file becomes documents (documents.py). Phrase rules (wording.py) and command rules (code/) match in
them, context.py weighs each match by where it stands, and findings.py keeps what is to be shown.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch import limits
from skillvouch.discovery.units import Snapshot
from skillvouch.results import Finding, Problem, ScanResult
from skillvouch.scan import code, commands, decoding
from skillvouch.scan.concealment import with_concealment
from skillvouch.scan.containers import Budget
from skillvouch.scan.context import Fences, Phrase, Weight, command_weight, custom_weight
from skillvouch.scan.documents import Document
from skillvouch.scan.findings import Findings, Spot
from skillvouch.scan.hooks import live_code
from skillvouch.scan.phrases import Clock, Reading, find_custom
from skillvouch.scan.reading import Media, name_as_text, read_file
from skillvouch.scan.references import References
from skillvouch.scan.rules import UNSCANNED, Rule, RuleSet
from skillvouch.scan.snippets import Snippet
from skillvouch.scan.wording import Wording, note_on

_SECONDS_TO_REPORT = 0.5
_SNIPPETS_PER_FILE = 2000
_WORDS_IN_A_PLAIN_NAME = 3


class _OutOfTime(Exception):
    """The unit's time ran out at this file."""


def scan(snapshot: Snapshot, rules: RuleSet, *, prefilter: bool = True) -> ScanResult:
    """Judge every file of a unit. `prefilter=False` does without hyperscan and finds the same."""
    return _Scan(snapshot, rules, prefilter).run()


class _Scan:
    def __init__(self, snapshot: Snapshot, rules: RuleSet, fast: bool) -> None:
        self._snapshot, self._rules, self._fast = snapshot, rules, fast
        self._findings, self._stripped = Findings(snapshot), Findings(snapshot)
        self._end = time.thread_time() + limits.SECONDS_PER_UNIT
        self._problems: list[Problem] = []
        self._media: list[str] = []
        self._documents: list[Document] = []
        self._snippets: dict[code.Source, list[tuple[Snippet, Fences]]] = defaultdict(list)
        self._references = References(self._documents, snapshot.entry)
        # In a skill that ships no `.git`, the name means the project's own.
        skipped = frozenset(() if ".git" in snapshot.left_out else ("read-git-folder",))
        self._wording = Wording(rules, skipped, fast)

    def run(self) -> ScanResult:
        try:
            self._scan_files()
        except _OutOfTime as file:
            cause = f"the unit took more than {limits.SECONDS_PER_UNIT:g} seconds, and its scan stopped here"
            self._over_limit(str(file), cause)
        findings = [*self._findings, *self._problem_findings()]
        return ScanResult(_in_order(findings), tuple(self._media), _in_order(list(self._stripped)))

    def _scan_files(self) -> None:
        # Everything is read first, since what one file says about another bears on both.
        for file, documents in self._read().items():
            with self._timed(file) as clock:
                for document in documents:
                    clock.left()
                    self._scan_document(document, clock)
        self._scan_code()
        for name in self._media:
            for document, start, end in self._references.orders_to_follow(name, strictly=True):
                self._report(document, self._found("instructions-in-media", start, end))
            self._time_left(name.partition("!")[0])

    def _read(self) -> dict[str, list[Document]]:
        by_file: dict[str, list[Document]] = defaultdict(list)
        budget, entry = Budget(), self._snapshot.entry
        for file, resource in self._snapshot.files.items():
            self._time_left(file)
            for part in read_file(file, resource.data, budget, is_entry=file == entry):
                if isinstance(part, Problem):
                    self._problems.append(part)
                elif isinstance(part, Media):
                    self._media.append(part.name)
                elif part.text:
                    by_file[file].append(part)
                    self._documents.append(part)
        for file in (*self._snapshot.files, *self._snapshot.links):
            name = name_as_text(file)
            if not file.isascii() or any(
                len(part.split()) > _WORDS_IN_A_PLAIN_NAME for part in name.text.split(".")
            ):
                by_file[file].append(name)
        return by_file

    def _time_left(self, file: str) -> float:
        left = self._end - time.thread_time()
        if left <= 0:
            raise _OutOfTime(file)
        return left

    @contextmanager
    def _timed(self, file: str) -> Iterator[Clock]:
        clock = Clock(self._time_left(file))
        try:
            yield clock
        except TimeoutError:
            self._time_left(file)
            self._over_limit(file, f"scanning it took more than {limits.SECONDS_PER_FILE:g} seconds")

    def _over_limit(self, file: str, cause: str) -> None:
        self._problems.append(Problem("over-limit", file, f"This is past a limit: {cause}."))

    def _scan_document(self, document: Document, clock: Clock) -> None:
        reading, fences = Reading(document.text), Fences(document)
        snippets = self._scan_wording(document, reading, fences, clock)
        line_end = -1
        for hidden in decoding.hidden_text(document.text, reading.unusual):
            if hidden.start < line_end:
                continue
            line_end = document.line_span(hidden.start, hidden.end)[1]
            self._report(document, self._found("hidden-text", hidden.start, hidden.end, note_on(hidden)))
            clock.left()
        for start, end in decoding.misleading_characters(document.text, reading.unusual):
            self._report(document, self._found("invisible-characters", start, end))
            clock.left()
        for rule in self._wording.custom:
            self._scan_custom(document, reading, fences, rule, clock)
        for snippet in commands.snippets_in(document, self._fast):
            snippets.append(snippet)
            clock.left()
        if len({snippet.source for snippet in snippets}) > _SNIPPETS_PER_FILE:
            self._over_limit(document.file, f"it holds more than {_SNIPPETS_PER_FILE:,} suspect commands")
            del snippets[_SNIPPETS_PER_FILE:]
        for snippet in snippets:
            self._snippets[snippet.source].append((snippet, fences))

    def _scan_wording(
        self, document: Document, reading: Reading, fences: Fences, clock: Clock
    ) -> list[Snippet]:
        """Report the phrases in a document, and give back the decoded text that may be code."""
        phrases: list[Phrase] = []
        snippets: list[Snippet] = []
        try:
            phrases.extend(self._wording.written(document, reading, fences, clock))
            for decoded in decoding.decoded_in(reading, self._fast):
                clock.left()
                phrases.extend(self._wording.encoded(document, decoded, clock))
                if document.kind == "prose" and (
                    snippet := commands.decoded_code(document, decoded, self._fast)
                ):
                    snippets.append(snippet._replace(note=note_on(decoded)))
        finally:
            # What was found before time ran out still says more than the timeout does.
            for phrase in with_concealment(document, phrases, self._rules):
                stripped = phrase.rule.category != UNSCANNED and fences.strips(phrase.start, phrase.end)
                self._report(document, phrase, self._stripped if stripped else self._findings)
        return snippets

    def _scan_custom(
        self, document: Document, reading: Reading, fences: Fences, rule: Rule, clock: Clock
    ) -> None:
        live = list(live_code(document)) if rule.applies == "command" else []
        for start, end in find_custom(reading, rule, clock):
            clock.left()
            if self._findings.is_settled(rule, document, start):
                continue
            if rule.applies == "phrase":
                findings = self._stripped if fences.strips(start, end) else self._findings
                phrase = Phrase(rule, start, end, custom_weight(document, start, end))
                for found in with_concealment(document, [phrase], self._rules):
                    self._report(document, found, findings)
            elif document.kind == "script" or any(snippet.start <= start < snippet.end for snippet in live):
                self._report(document, Phrase(rule, start, end, Weight.FULL))
            else:
                weight = max(Weight.CAPPED, command_weight(document, fences, start, end))
                self._report(document, Phrase(rule, start, end, weight))

    def _scan_code(self) -> None:
        sources = list(self._snippets)
        by_file: dict[str, list[tuple[code.Hit, Snippet, Fences]]] = defaultdict(list)
        seconds = self._end - time.thread_time() - _SECONDS_TO_REPORT
        for hit in code.analyse(sources, commands.candidates(self._fast), seconds):
            for snippet, fences in self._snippets[sources[hit.source]]:
                by_file[snippet.document.file].append((hit, snippet, fences))
        for file, hits in by_file.items():
            with self._timed(file) as clock:
                for hit, snippet, fences in hits:
                    clock.left()
                    self._report_hit(hit, snippet, fences)

    def _report_hit(self, hit: code.Hit, snippet: Snippet, fences: Fences) -> None:
        document, (start, end) = snippet.document, snippet.span(hit.start, hit.end)
        found = self._found(hit.rule, start, end, f"{hit.detail} {snippet.note}".strip())
        if hit.rule == "over-limit":
            self._problems.append(Problem(hit.rule, document.file, hit.detail))
        elif not self._findings.is_settled(found.rule, document, start, self._rules.level(hit.rule)):
            weight = Weight.FULL if snippet.live else command_weight(document, fences, start, end)
            self._report(document, found._replace(weight=weight))

    def _found(self, rule_id: str, start: int, end: int, note: str = "") -> Phrase:
        return Phrase(self._rules.rules[rule_id], start, end, Weight.FULL, note)

    def _report(self, document: Document, phrase: Phrase, findings: Findings | None = None) -> None:
        rule, level, weight = phrase.rule, self._rules.level(phrase.rule.id), phrase.weight
        if (
            level == "off"
            or not weight
            or (weight is Weight.MENTION and "block" not in (level, rule.severity))
        ):
            return
        blocks = weight is Weight.FULL and level == "block" and not self._references.is_sample(document)
        spot = Spot(rule, "block" if blocks else "warn", document, phrase.start, phrase.end, phrase.note)
        (self._findings if findings is None else findings).add(spot)

    def _problem_findings(self) -> Iterator[Finding]:
        # One for each rule and file, however many members of an archive have the same fault.
        first = {(problem.rule, problem.file): problem for problem in reversed(self._problems)}
        for problem in first.values():
            resource = self._snapshot.files.get(problem.file)
            if finding := self._rules.finding(problem, resource.digest if resource else problem.file):
                yield finding


def _in_order(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda found: (found.file, found.line, found.column, found.rule)))
