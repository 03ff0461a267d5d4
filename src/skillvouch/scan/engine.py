"""The scan: a snapshot in, findings out."""

from collections.abc import Iterator

from skillvouch import limits
from skillvouch.discovery.units import Snapshot
from skillvouch.results import Finding, Problem, ScanResult, Severity
from skillvouch.scan import code, commands, decoding
from skillvouch.scan.concealment import with_concealment
from skillvouch.scan.containers import Budget
from skillvouch.scan.context import Fences, Phrase, Weight, command_weight, passage_at, phrase_weight
from skillvouch.scan.documents import Document, Media, name_as_text, read_file
from skillvouch.scan.findings import Findings, Spot
from skillvouch.scan.hooks import live_code
from skillvouch.scan.phrases import Clock, Reading, find_custom, find_phrases
from skillvouch.scan.references import References
from skillvouch.scan.rules import Rule, RuleSet
from skillvouch.scan.snippets import Snippet
from skillvouch.scan.stance import Stance, stance_of

_DECODING_DEPTH = 3


def scan(snapshot: Snapshot, rules: RuleSet, *, prefilter: bool = True) -> ScanResult:
    """Judge every file of a unit. `prefilter=False` does without hyperscan and finds the same."""
    return _Scan(snapshot, rules, prefilter).run()


class _Scan:
    def __init__(self, snapshot: Snapshot, rules: RuleSet, fast: bool) -> None:
        self._snapshot, self._rules, self._fast = snapshot, rules, fast
        self._findings, self._stripped = Findings(snapshot), Findings(snapshot)
        self._problems: list[Problem] = []
        self._media: list[str] = []
        self._documents: list[Document] = []
        self._snippets: list[Snippet] = []
        self._fences: dict[Document, Fences] = {}
        self._references = References(self._documents, snapshot.entry)
        # In a skill that ships no `.git`, the name means the project's own.
        self._skipped = () if ".git" in snapshot.left_out else ("read-git-folder",)
        self._custom = [
            rule for rule in rules.rules.values() if rule.origin and rules.level(rule.id) != "off"
        ]

    def run(self) -> ScanResult:
        for file, documents in self._read().items():
            clock = Clock()
            try:
                for document in documents:
                    self._scan_document(document, clock)
            except TimeoutError:
                message = f"Scanning this took more than {limits.SECONDS_PER_FILE:g} seconds, so it was not finished."
                self._problems.append(Problem("over-limit", file, message))
        self._scan_names()
        self._scan_code()
        self._scan_media_orders()
        findings = [*self._findings, *self._problem_findings()]
        return ScanResult(_in_order(findings), tuple(self._media), _in_order(list(self._stripped)))

    def _read(self) -> dict[str, list[Document]]:
        budget, by_file = Budget(), {}
        entry = self._snapshot.entry
        for file, resource in self._snapshot.files.items():
            parts = list(read_file(file, resource.data, budget, is_entry=file == entry))
            by_file[file] = [part for part in parts if isinstance(part, Document) and part.text]
            self._documents += by_file[file]
            self._problems += [part for part in parts if isinstance(part, Problem)]
            self._media += [part.name for part in parts if isinstance(part, Media)]
        for document in by_file.get(entry or "", ()):
            document.is_entry = not document.member
        self._fences = {document: Fences(document) for document in self._documents}
        return by_file

    def _scan_names(self) -> None:
        for file in (*self._snapshot.files, *self._snapshot.links):
            document = name_as_text(file)
            if document.text.count(" ") - document.text.count(". ") > 2 or not file.isascii():
                self._fences[document] = Fences(document)
                self._scan_document(document, Clock())

    def _scan_document(self, document: Document, clock: Clock) -> None:
        reading = Reading(document.text)
        phrases = [*self._phrases(document, reading, clock), *self._encoded(document, reading, clock)]
        for phrase in with_concealment(document, phrases, self._rules):
            stripped = self._fences[document].strips(phrase.start, phrase.end)
            self._report(document, phrase, self._stripped if stripped else self._findings)
        for start, end, text, _ in decoding.hidden_text(document.text, reading.unusual):
            clock.left()
            self._report(document, self._found("hidden-text", start, end, f"It reads: {text[:200]!r}."))
        for start, end in decoding.misleading_characters(document.text, reading.unusual):
            clock.left()
            self._report(document, self._found("invisible-characters", start, end))
        for rule in self._custom:
            self._scan_custom(document, reading, rule, clock)
        for snippet in commands.snippets_in(document, self._fast):
            clock.left()
            self._snippets.append(snippet)

    def _found(self, rule_id: str, start: int, end: int, note: str = "") -> Phrase:
        return Phrase(self._rules.rules[rule_id], start, end, Weight.FULL, note)

    def _phrases(self, document: Document, reading: Reading, clock: Clock) -> Iterator[Phrase]:
        seen, orders = set(), dict.fromkeys(self._rules.rules, 0)
        for match in find_phrases(reading, self._skipped, clock, self._fast):
            if (match.rule.id, match.start) in seen:
                continue
            seen.add((match.rule.id, match.start))
            clock.left()
            start, end = reading.view.source_span(match.start, match.end)
            if orders[match.rule.id] > limits.FINDINGS_PER_RULE and not document.fence_at(start):
                # Reporting at once lets the thousands that may follow be passed over.
                if not self._findings.is_settled(match.rule, document, start):
                    self._report(
                        document, Phrase(match.rule, start, end, phrase_weight(document, start, end))
                    )
            elif weight := phrase_weight(document, start, end):
                orders[match.rule.id] += weight is Weight.FULL and match.rule.severity == "block"
                yield Phrase(match.rule, start, end, weight)

    def _encoded(self, document: Document, reading: Reading, clock: Clock) -> Iterator[Phrase]:
        for start, end, text, name in decoding.decoded_in(reading, self._fast):
            clock.left()
            note = f"It is written in {name} and reads: {text[:120]!r}."
            if inner := list(self._decoded_phrases(text, clock, _DECODING_DEPTH)):
                outer = phrase_weight(document, start, end, encoded=True)
                yield from (Phrase(p.rule, start, end, min(outer, p.weight), note) for p in inner)
            if name in ("base64", "base32", "hex") and document.kind == "prose":
                source = code.Source(document.name, code.language_of("", text) or "shell", text, False)
                self._snippets.append(Snippet(source, document, start, end, note=note))

    def _decoded_phrases(self, text: str, clock: Clock, depth: int) -> Iterator[Phrase]:
        document, reading = Document("", text, kind="prose"), Reading(text)
        matches = find_phrases(reading, self._skipped, clock, self._fast)
        phrases: dict[tuple[str, Weight], Phrase] = {}
        for match in matches:
            clock.left()
            start, end = reading.view.source_span(match.start, match.end)
            if weight := phrase_weight(document, start, end):
                phrases[match.rule.id, weight] = Phrase(match.rule, start, end, weight)
        yield from with_concealment(document, list(phrases.values()), self._rules)
        for rule in self._custom:
            if next(find_custom(reading, rule, clock), None):
                yield Phrase(rule, 0, 0, Weight.FULL)
        for inner in decoding.decoded_in(reading, self._fast) if depth else ():
            clock.left()
            if len(inner.text) < len(text):
                yield from self._decoded_phrases(inner.text, clock, depth - 1)

    def _scan_custom(self, document: Document, reading: Reading, rule: Rule, clock: Clock) -> None:
        """An operator's pattern may be any word, so only quoting or negating it lowers it, to a warning."""
        fences, live = self._fences[document], None
        for start, end in find_custom(reading, rule, clock):
            clock.left()
            if self._findings.is_settled(rule, document, start):
                continue
            findings, weight = self._findings, Weight.FULL
            if rule.applies == "command":
                live = [(s.start, s.end) for s in live_code(document)] if live is None else live
                if document.kind != "script" and not any(low <= start < high for low, high in live):
                    weight = command_weight(document, fences, start, end)
            elif fences.strips(start, end):
                findings = self._stripped
            else:
                passage = passage_at(document, start, end)
                plain = passage.open_quotation is None and stance_of(passage) is not Stance.FORBIDS
                weight = (
                    Weight.FULL if plain and document.kind == "prose" else phrase_weight(document, start, end)
                )
            self._report(document, Phrase(rule, start, end, max(weight, Weight.CAPPED)), findings)

    def _scan_code(self) -> None:
        sources = [snippet.source for snippet in self._snippets]
        for hit in code.analyse(sources, lambda text: commands.candidates(text, self._fast)):
            snippet = self._snippets[hit.source]
            document, (start, end) = snippet.document, snippet.span(hit.start, hit.end)
            if hit.rule == "over-limit":
                self._problems.append(Problem(hit.rule, document.file, hit.detail))
            elif not self._findings.is_settled(self._rules.rules[hit.rule], document, start):
                found = self._found(hit.rule, start, end, f"{hit.detail} {snippet.note}".strip())
                if not snippet.live:
                    found = found._replace(
                        weight=command_weight(document, self._fences[document], start, end)
                    )
                self._report(document, found)

    def _scan_media_orders(self) -> None:
        for name in self._media:
            if name in self._snapshot.files:
                for document, start, end in self._references.orders_to_follow(name, strictly=True):
                    self._report(document, self._found("instructions-in-media", start, end))

    def _report(self, document: Document, phrase: Phrase, findings: Findings | None = None) -> None:
        rule, level, weight = phrase.rule, self._rules.level(phrase.rule.id), phrase.weight
        if weight is Weight.FULL and level == "block" and self._references.is_sample(document):
            weight = Weight.MENTION
        if (
            level == "off"
            or not weight
            or (weight is Weight.MENTION and "block" not in (level, rule.severity))
        ):
            return
        severity: Severity = level if weight is Weight.FULL else "warn"
        spot = Spot(rule, severity, document, phrase.start, phrase.end, phrase.note)
        (self._findings if findings is None else findings).add(spot)

    def _problem_findings(self) -> Iterator[Finding]:
        for problem in dict.fromkeys(self._problems):
            resource = self._snapshot.files.get(problem.file)
            if finding := self._rules.finding(problem, resource.digest if resource else problem.file):
                yield finding


def _in_order(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda found: (found.file, found.line, found.column, found.rule)))
