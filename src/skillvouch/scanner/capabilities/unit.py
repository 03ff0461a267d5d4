"""The pass over one unit: its capabilities, its dangerous pairs, and the scripts that have no parser."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from skillvouch.base import limits
from skillvouch.base.results import Capability
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.facts import facts_in
from skillvouch.scanner.capabilities.pairs import RULE, pairs_in
from skillvouch.scanner.capabilities.pieces import (
    Piece,
    has_parser,
    language_of_script,
    live_piece,
    pieces_in,
)
from skillvouch.scanner.capabilities.signs import Words
from skillvouch.scanner.capabilities.table import section
from skillvouch.scanner.capabilities.tokens import Tokens
from skillvouch.scanner.code.snippets import Snippet
from skillvouch.scanner.prose.context import Phrase, Weight
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import RuleSet
from skillvouch.units.scripts import ScriptLanguage

_SETTINGS = ("json", "yaml", "yml", "toml", "ini", "cfg", "conf", "properties")
_SETTINGS_CHARS = 8192
# In a larger group, that two files are tied says little about any two lines of them.
_MOST_TIED = 6
# Their files see one another without naming one another.
_SHARE_A_FOLDER = ("go", "swift", "cs")
_BYTES_PER_SIGN = 120


class Capabilities:
    """Call `read` for every document, then `tie_files`, then `finish` for every document."""

    def __init__(self, rules: RuleSet, budget: Budget) -> None:
        self._rules, self._budget = rules, budget
        self._files: dict[Document, Tokens] = {}
        self._settings: list[Document] = []
        self._groups: dict[Document, list[Document]] = {}
        self._found: dict[tuple[str, str, str], int] = {}
        self.not_followed: list[str] = []
        self._matched: set[tuple[str, str]] = set()
        """The file and rule of each match of a command rule, whatever became of it."""
        self._shown: dict[tuple[str, str], Capability] = {}

    def note_match(self, rule: str, snippet: Snippet, offset: int) -> None:
        file, name = snippet.document.file, section("shown_by_rule").get(rule)
        self._matched.add((file, rule))
        if name and snippet.live and (name, file) not in self._shown:
            self._shown[name, file] = Capability(name, file, self._line(snippet, offset), rule)

    def read(self, document: Document) -> None:
        if language := language_of_script(document):
            self._keep(document, language)
            if not has_parser(document):
                self.not_followed.append("!".join(filter(None, (document.file, document.member))))
        elif document.extension in _SETTINGS and len(document.text) <= _SETTINGS_CHARS:
            self._settings.append(document)

    def _keep(self, document: Document, language: ScriptLanguage) -> None:
        whole = Snippet.inside(document, (0, len(document.text)), document.text)
        tokens = self._files[document] = Tokens(Piece(whole, language), self._budget)
        self._budget.hold(len(tokens.code) + _BYTES_PER_SIGN * sum(map(len, tokens.signs.values())))

    def tie_files(self) -> None:
        """Group the scripts that name one another, and the settings files that they name."""
        by_stem: dict[str, list[Document]] = defaultdict(list)
        for document in (*self._files, *self._settings):
            by_stem[_last_word(document)].append(document)
        groups = {document: [document] for document in (*self._files, *self._settings)}
        first_in_folder: dict[tuple[str, str], Document] = {}
        for script, tokens in list(self._files.items()) if len(groups) > 1 else ():
            self._budget.spend(len(tokens.code) // 64)
            stems = sorted(Words(tokens.code).present & by_stem.keys())
            self._budget.spend_on_search(len(tokens.code) * _MOST_TIED * len(stems))
            others = (other for stem in stems for other in by_stem[stem][:_MOST_TIED])
            named = [
                other for other in others if groups[other] is not groups[script] and _names(tokens, other)
            ]
            if script.extension in _SHARE_A_FOLDER:
                named.append(
                    first_in_folder.setdefault((posixpath.dirname(script.name), script.extension), script)
                )
            for other in named:
                ours, theirs = groups[script], groups[other]
                if ours is not theirs:
                    small, large = sorted((ours, theirs), key=len)
                    large += small
                    groups.update(dict.fromkeys(small, large))
        for document in self._settings:
            if 1 < len(groups[document]) <= _MOST_TIED:
                self._keep(document, ScriptLanguage())
        self._groups = groups

    def finish(self, document: Document, code: Sequence[Snippet] | None = None) -> Iterator[Phrase]:
        """Note a document's capabilities, and give its dangerous pairs. `code` is its code, if known."""
        if tokens := self._files.get(document):
            group = self._groups[document]
            tied = (
                [self._files[other] for other in group if other is not document]
                if len(group) <= _MOST_TIED
                else []
            )
            yield from self._examine(tokens, tied)
        for piece in pieces_in(document, self._budget) if code is None else map(live_piece, code):
            yield from self._examine(Tokens(piece, self._budget), [])

    def _examine(self, tokens: Tokens, tied: Sequence[Tokens]) -> Iterator[Phrase]:
        piece, document = tokens.piece, tokens.document
        new: dict[tuple[str, str, str], int] = {}
        for name, offset, detail in facts_in(tokens, tied):
            if (name, detail, document.file) not in self._found:
                new.setdefault((name, detail, document.file), offset)
        # Most inline code is only a name, and would be weighed for nothing.
        is_telling = tokens.signs.keys() != {"commands"} or piece.follows_run
        if new and (piece.is_offered() or (is_telling and piece.is_ordered())):
            for fact, offset in new.items():
                self._found[fact] = self._line(piece.snippet, offset)
        files = [each.document.file for each in (tokens, *tied)]
        for span, note in pairs_in(tokens, tied, partial(self._is_settled, files)):
            if piece.is_ordered():
                yield Phrase(self._rules.rules[RULE], *piece.snippet.span(*span), Weight.FULL, note)

    def _line(self, snippet: Snippet, offset: int) -> int:
        document, start = snippet.document, snippet.span(offset, offset + 20)[0]
        self._budget.spend_on_search(start)
        self._budget.hold(_BYTES_PER_SIGN)
        return 1 if document.member or document.extracted else document.text.count("\n", 0, start) + 1

    def _is_settled(self, files: Collection[str], rules: Sequence[str]) -> bool:
        is_off = self._rules.level(rules[0]) == "off"
        return is_off or any((file, rule) in self._matched for file in files for rule in rules)

    def listed(self) -> tuple[Capability, ...]:
        """A bounded number of each name. A detail's first file has its place before any detail's second."""
        repeats: Counter[tuple[str, str]] = Counter()
        by_name: dict[str, list[tuple[int, Capability]]] = defaultdict(list)
        for (name, detail, file), line in self._found.items():
            repeats[name, detail] += 1
            by_name[name].append((repeats[name, detail], Capability(name, file, line, detail)))
        seen = {(name, file) for name, _, file in self._found}
        for place, fact in self._shown.items():
            by_name[fact.name] += [] if place in seen else [(1, fact)]
        listed, most = [], limits.CAPABILITIES_PER_NAME
        for rows in by_name.values():
            facts = [fact for _, fact in sorted(rows)]
            listed += facts[:most]
            listed += [
                fact._replace(detail=f"and {len(facts) - most:,} more") for fact in facts[most : most + 1]
            ]
        return tuple(sorted(listed))


def _stem(document: Document) -> str:
    return posixpath.basename(document.name).partition(".")[0]


def _last_word(document: Document) -> str:
    return _stem(document).rpartition("-")[2].lower()


def _names(tokens: Tokens, other: Document) -> bool:
    """By its whole name, or by its stem as a module or a class is named."""
    stem = _stem(other)
    if stem not in tokens.code:
        return False
    forms = (
        ()
        if other.extension in _SETTINGS
        else (
            f"import {stem}",
            f"{stem} import",
            f"{stem}.",
            f"{stem}::",
            f"{stem}(",
            f"{stem}'",
            f'{stem}"',
            f"{stem};",
        )
    )
    return any(form in tokens.code for form in (posixpath.basename(other.name), *forms))
