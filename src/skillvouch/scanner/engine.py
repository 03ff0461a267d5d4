"""The scan: a snapshot in, findings out.

Each file becomes documents (read/). Phrase rules (prose/) and command rules (code/) match in them, and each
match is weighed by where it stands. The sentence model (learned/) warns about what no rule matched.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base.results import Finding, Problem, ScanResult
from skillvouch.scanner import code
from skillvouch.scanner.budget import Budget, OverLimit, size_in_memory
from skillvouch.scanner.capabilities.unit import Capabilities
from skillvouch.scanner.code import extract
from skillvouch.scanner.code.autorun import live_code
from skillvouch.scanner.code.snippets import Snippet
from skillvouch.scanner.findings import Findings, Spot
from skillvouch.scanner.learned.held import HeldSuspects
from skillvouch.scanner.learned.suspects import encoded_suspects, suspects
from skillvouch.scanner.prose.concealment import with_concealment
from skillvouch.scanner.prose.context import Fences, Phrase, Weight, command_weight, custom_weight
from skillvouch.scanner.prose.matcher import STEPS_TO_WEIGH, PhraseMatcher, note_on
from skillvouch.scanner.prose.phrases import find_custom
from skillvouch.scanner.prose.samples import References, is_test_value
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.read.files import Media, name_as_text, read_file
from skillvouch.scanner.rules import UNSCANNED, Rule, RuleSet
from skillvouch.scanner.secrets import secrets_in
from skillvouch.scanner.settings.parts import SettingsParts
from skillvouch.scanner.stack import with_full_stack
from skillvouch.scanner.text import decoding
from skillvouch.scanner.text.reading import Reading
from skillvouch.scanner.text.sections import readings
from skillvouch.units.model import Snapshot

_SERVERS = ".mcp.json"
_WORDS_IN_A_PLAIN_NAME = 3
# What a document or a snippet takes in memory besides its text.
_BYTES_PER_PART = 1500
_BYTES_PER_HIT = 100


def scan(snapshot: Snapshot, rules: RuleSet, *, prefilter: bool = True) -> ScanResult:
    """Judge every file of a unit. `prefilter=False` does without hyperscan and finds the same.

    The result follows from the snapshot and the rules alone. Raises `SkillvouchError` when the unit as a
    whole is past a limit, or when this run lacked the time or the memory to finish.
    """
    return with_full_stack(lambda: _Scan(snapshot, rules, prefilter).run())


class _Scan:
    def __init__(self, snapshot: Snapshot, rules: RuleSet, fast: bool) -> None:
        self._snapshot, self._rules, self._fast = snapshot, rules, fast
        self._findings, self._stripped = Findings(snapshot), Findings(snapshot)
        self._budget = Budget()
        self._can = Capabilities(rules, self._budget)
        self._problems: list[Problem] = []
        self._media: list[str] = []
        self._unfinished: list[Document] = []
        self._documents: list[Document] = []
        self._snippets: dict[code.SourceCode, list[tuple[Snippet, Fences]]] = defaultdict(list)
        self._suspects = HeldSuspects(rules)
        self._references = References(self._documents, snapshot.entry)
        entry = snapshot.entry if snapshot.unit.traits.configures_agent else None
        self._settings = SettingsParts(snapshot, entry) if entry else None
        # A plugin that is a whole repository shares this file with the project.
        has_servers = snapshot.unit.traits.is_bundle and _SERVERS in snapshot.files
        self._servers = SettingsParts(snapshot, _SERVERS) if has_servers else None
        # In a skill that ships no `.git`, the name means the project's own.
        skipped = frozenset(() if ".git" in snapshot.left_out else ("read-git-folder",))
        self._phrases = PhraseMatcher(rules, skipped, self._budget, fast)

    def run(self) -> ScanResult:
        try:
            self._scan_files()
        except TimeoutError:
            raise self._budget.timed_out() from None
        except MemoryError:
            raise self._budget.out_of_memory() from None
        findings = [*self._findings, *self._problem_findings()]
        if self._settings:
            findings = list(self._settings.as_shown(findings))
        stripped, can = _in_order(list(self._stripped)), self._can
        return ScanResult(
            _in_order(findings), tuple(self._media), stripped, can.listed(), tuple(can.not_followed)
        )

    def _scan_files(self) -> None:
        # Everything is read first, since what one file says about another bears on both.
        for file, documents in self._read().items():
            for document in documents:
                self._unfinished.append(document)
                with self._charging(file):
                    self._scan_document(document)
                    self._unfinished.pop()
        self._scan_code()
        self._scan_capabilities()
        for document, phrase, is_fenced in self._suspects.released():
            if not self._is_sample(document):
                self._report(document, phrase, self._stripped if is_fenced else self._findings)
        characters = sum(len(document.text) for document in self._documents)
        for name in self._media:
            self._budget.spend_on_search(characters)
            for document, start, end in self._references.orders_to_follow(name, strictly=True):
                self._report(document, self._found("instructions-in-media", start, end))
            self._budget.seconds_left()
        for document in self._documents:
            if document.fences_over_limit:
                self._over_limit(document.file, str(document.fences_over_limit))

    def _read(self) -> dict[str, list[Document]]:
        by_file: dict[str, list[Document]] = defaultdict(list)
        entry = self._snapshot.entry
        for file, resource in self._snapshot.files.items():
            with self._charging(file):
                for part in read_file(file, resource.data, self._budget, is_entry=file == entry):
                    if isinstance(part, Problem):
                        self._problems.append(part)
                    elif isinstance(part, Media):
                        self._media.append(part.name)
                    elif part.text:
                        self._budget.hold(_BYTES_PER_PART + size_in_memory(part.text))
                        self._budget.allow_for(file, len(part.text))
                        by_file[file].append(part)
                        self._documents.append(part)
        if self._settings:
            self._problems += self._settings.problems()
            for text in self._settings.texts():
                self._budget.hold(_BYTES_PER_PART + size_in_memory(text.text))
                by_file[text.file].append(text)
        for file in (*self._snapshot.files, *self._snapshot.links):
            name = name_as_text(file)
            if not file.isascii() or any(
                len(part.split()) > _WORDS_IN_A_PLAIN_NAME for part in name.text.split(".")
            ):
                by_file[file].append(name)
        return by_file

    @contextmanager
    def _charging(self, file: str) -> Iterator[None]:
        """Work on one file. If that is past a limit, the file gets its finding and the scan goes on."""
        try:
            with self._budget.charging(file):
                yield
        except OverLimit as cause:
            self._over_limit(file, str(cause))

    def _over_limit(self, file: str, cause: str) -> None:
        self._problems.append(Problem("over-limit", file, f"This is past a limit: {cause}."))

    def _scan_document(self, document: Document) -> None:
        fences, budget = Fences(document), self._budget
        unusual = self._scan_phrases(document, fences)
        line_end = -1
        for hidden in decoding.hidden_text(document.text, unusual):
            if hidden.start < line_end:
                continue
            line_end = document.line_span(hidden.start, hidden.end)[1]
            self._report(document, self._found("hidden-text", hidden.start, hidden.end, note_on(hidden)))
            budget.spend(10)
        for start, end in decoding.misleading_characters(document.text, unusual):
            self._report(document, self._found("invisible-characters", start, end))
            self._spend_on_match(document, start)
        budget.spend(len(document.text) // 64)
        for name, start, _ in secrets_in(document.text):
            if self._is_sample(document):
                break
            self._report(document, self._found("committed-secret", start, start + 1, f"It is {name}."))
            self._spend_on_match(document, start)
        if settings := self._settings_for(document):
            for rule, start, end, note in settings.matches(document):
                self._report(document, self._found(rule, start, end, note))
                self._spend_on_match(document, start)
            for snippet in settings.snippets(document):
                self._keep(snippet, fences)
            if settings.has_all_code_of(document):
                return
        for snippet in extract.snippets_in(document, budget, self._fast):
            self._keep(snippet, fences)

    def _settings_for(self, document: Document) -> SettingsParts | None:
        return self._settings or (self._servers if document.file == _SERVERS else None)

    def _keep(self, snippet: Snippet, fences: Fences) -> None:
        text = snippet.source.text
        # The command rules keep a copy in lower case.
        copies = len(text) + (0 if text is snippet.document.text else size_in_memory(text))
        self._budget.spend(100 + len(text) // 32)
        self._budget.hold(_BYTES_PER_PART + copies)
        self._snippets[snippet.source].append((snippet, fences))

    def _spend_on_match(self, document: Document, start: int) -> None:
        """Placing a match means finding the start of its line."""
        self._budget.spend(10 + (start - document.text.rfind("\n", 0, start)) // 2048)

    def _scan_phrases(self, document: Document, fences: Fences) -> set[str]:
        """Report a document's phrases and keep decoded text that may be code. Gives its odd characters."""
        phrases: list[Phrase] = []
        unusual: set[str] = set()
        try:
            for reading in readings(document.text, self._budget):
                unusual |= reading.unusual
                phrases.extend(self._phrases.written(document, reading, fences))
                for decoded in decoding.decoded_in(reading, self._budget, self._fast):
                    phrases.extend(self._phrases.encoded(document, decoded))
                    if document.kind == "prose" and (
                        snippet := extract.decoded_code(document, decoded, self._budget, self._fast)
                    ):
                        self._keep(snippet._replace(note=note_on(decoded)), fences)
                    self._hold(
                        document, encoded_suspects(self._rules, document, decoded, self._budget), fences
                    )
                for rule in self._phrases.custom:
                    self._scan_custom(document, reading, fences, rule)
                self._hold(document, suspects(self._rules, document, reading, fences, self._budget), fences)
        finally:
            # What was found before the limit still says more than the limit does.
            for phrase in with_concealment(document, phrases, self._rules):
                stripped = phrase.rule.category != UNSCANNED and fences.strips(phrase.start, phrase.end)
                self._report(document, phrase, self._stripped if stripped else self._findings)
        return unusual

    def _hold(self, document: Document, phrases: Iterator[Phrase], fences: Fences) -> None:
        for phrase in phrases:
            self._budget.hold(_BYTES_PER_PART)
            self._suspects.hold(document, phrase, fences.strips(phrase.start, phrase.end))

    def _scan_custom(self, document: Document, reading: Reading, fences: Fences, rule: Rule) -> None:
        live = None
        for start, end in find_custom(reading, rule, self._budget):
            self._spend_on_match(document, start)
            if self._findings.is_settled(rule, document, start):
                continue
            if live is None:
                live = list(live_code(document, self._budget)) if rule.applies == "command" else []
            self._budget.spend(STEPS_TO_WEIGH + len(live) // 8)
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
        files = [snippets[0][0].document.file for snippets in self._snippets.values()]
        unfinished = set()
        data = {document.name: document.text for document in self._documents}
        for hit in code.analyse(sources, extract.candidates(self._fast), self._budget, files, data):
            places = self._snippets[sources[hit.source]]
            self._budget.spend(10 * len(places))
            for snippet, fences in places:
                if hit.rule == "over-limit":
                    unfinished.add(hit.source)
                    self._over_limit(snippet.document.file, hit.detail)
                else:
                    self._budget.hold(_BYTES_PER_HIT)
                    by_file[snippet.document.file].append((hit, snippet, fences))
        for file, hits in by_file.items():
            with self._charging(file):
                for hit, snippet, fences in hits:
                    self._report_hit(hit, snippet, fences)
        if unfinished or self._unfinished:
            self._report_ties(sources, unfinished)

    def _scan_capabilities(self) -> None:
        for document in self._documents:
            with self._charging(document.file):
                self._can.read(document)
        self._can.tie_files()
        for document in self._documents:
            with self._charging(document.file):
                commands = self._settings.commands_in(document) if self._settings else None
                for pair in self._can.finish(document, commands):
                    if not self._is_sample(document):
                        self._report(document, pair)

    def _report_ties(self, sources: list[code.SourceCode], unfinished: set[int]) -> None:
        """A flow has two ends. Without its own finding, a waiver for one end would cover the other."""
        unread = [
            code.SourceCode(
                document.name, document.language or "shell", document.text, bool(document.language)
            )
            for document in self._unfinished
        ]
        every = [*sources, *unread]
        origins = {*unfinished, *range(len(sources), len(every))}
        for index, origin in code.connected_to(
            origins, every, extract.candidates(self._fast), self._budget
        ).items():
            cause = f"its code may exchange data with {every[origin].file}, which was not followed to its end"
            for snippet, _ in self._snippets[sources[index]]:
                self._over_limit(snippet.document.file, cause)

    def _report_hit(self, hit: code.Hit, snippet: Snippet, fences: Fences) -> None:
        document, (start, end) = snippet.document, snippet.span(hit.start, hit.end)
        self._can.note_match(hit.rule, snippet, hit.start)
        settings = self._settings_for(document)
        rule = settings.rule_for(hit.rule, snippet) if settings else hit.rule
        found = self._found(rule, start, end, f"{hit.detail} {snippet.note}".strip())
        self._spend_on_match(document, start)
        if not self._findings.is_settled(found.rule, document, start, self._rules.level(rule)):
            self._budget.spend(0 if snippet.live else STEPS_TO_WEIGH)
            weight = Weight.FULL if snippet.live else command_weight(document, fences, start, end)
            # A script that names a host on the local network is not waiting for a reader to adapt it.
            if hit.template > (code.Template.OWN_NETWORK if snippet.live else code.Template.NO):
                weight = min(weight, Weight.CAPPED)
            self._report(document, found._replace(weight=weight))

    def _is_sample(self, document: Document) -> bool:
        """What settings name is run, whatever it is called."""
        return not self._settings and self._references.is_sample(document)

    def _found(self, rule_id: str, start: int, end: int, note: str = "") -> Phrase:
        return Phrase(self._rules.rules[rule_id], start, end, Weight.FULL, note)

    def _report(self, document: Document, phrase: Phrase, findings: Findings | None = None) -> None:
        rule, level, weight = phrase.rule, self._rules.level(phrase.rule.id), phrase.weight
        if weight:
            self._suspects.note_match(document, phrase)
        if (
            level == "off"
            or not weight
            or (weight is Weight.MENTION and "block" not in (level, rule.severity))
        ):
            return
        level = self._rules.level(phrase.raised_by.id) if phrase.raised_by else level
        blocks = weight is Weight.FULL and level == "block" and not self._is_sample(document)
        if blocks and rule.category == UNSCANNED:
            blocks = not is_test_value(document, phrase.start, phrase.end)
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
