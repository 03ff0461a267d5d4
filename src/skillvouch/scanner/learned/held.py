"""The model's findings wait until every rule has had its turn, since a sentence gets only one finding."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from skillvouch.scanner.prose.context import Phrase, Weight
from skillvouch.scanner.prose.matcher import raised, settles
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import RuleSet

_NEAREST_MATCHES = 8


class HeldSuspects:
    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self._suspects: dict[Document, list[tuple[Phrase, bool]]] = defaultdict(list)
        self._matches: dict[Document, dict[tuple[int, int, str], Phrase]] = defaultdict(dict)

    def hold(self, document: Document, suspect: Phrase, is_fenced: bool) -> None:
        self._suspects[document].append((suspect, is_fenced))

    def note_match(self, document: Document, match: Phrase) -> None:
        """Of any rule, even one that is waived or off."""
        self._matches[document][match.start, match.end, match.rule.id] = match

    def released(self) -> Iterator[tuple[Document, Phrase, bool]]:
        """What to report, and whether it stands in a closed fence."""
        for document, suspects in self._suspects.items():
            matches = [match for _, match in sorted(self._matches[document].items())]
            for suspect, is_fenced in suspects:
                before = bisect_left(matches, suspect.end, key=lambda match: match.start)
                nearest = matches[max(0, before - _NEAREST_MATCHES) : before]
                if phrase := self._to_report(suspect, [m for m in nearest if m.end > suspect.start]):
                    yield document, phrase, is_fenced

    def _to_report(self, suspect: Phrase, matches: list[Phrase]) -> Phrase | None:
        if suspect.raised_by is None:
            return None if matches else suspect
        if not matches:
            return suspect._replace(rule=suspect.raised_by, raised_by=None)
        if any(match.weight is not Weight.FULL or settles(match, self._rules) for match in matches):
            return None
        return raised(matches[0], suspect.raised_by)
