"""Following data through all of one unit's code, parsing as little of it as possible."""

import gc
import posixpath
from collections.abc import Sequence

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.data_files import DataFiles
from skillvouch.scanner.code.ir import Node, Span
from skillvouch.scanner.code.keywords import SHORT_CHARS, Keywords, stem
from skillvouch.scanner.code.languages import LANGUAGES
from skillvouch.scanner.code.languages.parsing import count_tokens, plain
from skillvouch.scanner.code.sources import Hit, Template
from skillvouch.scanner.code.taint import tables
from skillvouch.scanner.code.taint.evaluator import Evaluator
from skillvouch.scanner.code.taint.flow import Flow
from skillvouch.scanner.code.taint.values import EMPTY, SECRETS, UNKNOWN, Value, is_notable, made_of
from skillvouch.scanner.code.taint.written_files import WrittenFiles

_NESTING = 8
_BYTES_PER_HIT = 400
_BYTES_PER_TOKEN = 480
_FRAMES_PER_SOURCE = 16
# Parsed code beyond this many tokens is dropped, and followed anew if it is needed again.
_KEPT_TOKENS = 200_000


class _TooMuchCode(OverLimit):
    """More is parsed at once than fits in memory. The source that imports it all is blamed."""


class UnitAnalysis:
    def __init__(
        self, keywords: Sequence[Keywords], files: Sequence[str], data: DataFiles, budget: Budget
    ) -> None:
        self._sources = sources = [own.source for own in keywords]
        self._keywords, self._paying_files, self._data = keywords, files, data
        self._hits: dict[int, dict[tuple[str, int], Hit]] = {}
        self._modules: dict[int, Flow] = {}
        """Those in memory, the last used at the end."""
        self._trees: dict[tuple[str, str], Node] = {}
        self._tokens: dict[int, int] = {}
        self._tokens_held = self._tokens_in_use = 0
        self._under_way: list[int] = []
        self._interrupted: list[int] = []
        self._followed: dict[int, tuple[set[str], set[str]]] = {}
        """The secret names that each source exports, and those of the files that it writes them to."""
        self._names_handed: dict[int, set[str]] = {}
        self._printed: dict[int, Value] = {}
        self._exporters: set[int] = set()
        self._secret_names: set[str] = set()
        self._running: list[str] = []
        self._by_name: dict[str, list[int]] = {}
        for index, source in enumerate(sources):
            if source.whole_file:
                self._by_name.setdefault(stem(source.file), []).append(index)
        self.files = WrittenFiles(budget)
        self.call_depth = 0
        self.budget = budget

    def follow(self, first: Sequence[int]) -> list[Hit]:
        """Follow these sources, then whatever code could receive a secret from one of them."""
        for index in first:
            if index not in self._followed:
                self._follow_alone(index)
        self._follow_receivers()
        if self._tokens_held > _KEPT_TOKENS // 4:
            # Or it would still be in memory while the next unit is parsed.
            self._drop_old_modules(keep=0)
        hits = (hit for own in self._hits.values() for hit in own.values())
        return sorted(hits, key=lambda hit: (hit.source, hit.start, hit.rule))

    def _follow_receivers(self) -> None:
        passed_on: set[int] = set()
        while pending := [index for index in self._followed if index not in passed_on]:
            passed_on.update(pending)
            handed = {name: index for index in pending for name in sorted(self._handed_over(index))}
            for index, keywords in enumerate(self._keywords if handed else ()):
                names = {name for name, giver in handed.items() if giver != index and keywords.mentions(name)}
                if names and (keywords.is_short or keywords.has("network") or keywords.has("evaluate")):
                    self._names_handed[index] = names
                    self._follow_alone(index)

    def _handed_over(self, index: int) -> set[str]:
        """The names by which other code could reach the secrets of this source."""
        exported, written = self._followed[index]
        if (exported or self._printed.get(index, EMPTY).has(*SECRETS)) and self._sources[index].whole_file:
            self._exporters.add(index)
            self._secret_names |= exported
            return written | {stem(self._sources[index].file)}
        return written

    def report(
        self, rule: str, source: int, span: Span, detail: str, template: Template = Template.NO
    ) -> None:
        end = min(span[1], len(self._sources[source].text))
        start = max(0, min(span[0], end))
        hits = self._hits.setdefault(source, {})
        if template and self._keywords[source].has("reroutes"):
            template = Template.NO
        if (rule, start) not in hits or template < hits[rule, start].template:
            self.budget.hold(_BYTES_PER_HIT + len(detail))
            hits[rule, start] = Hit(rule, source, start, end, detail, template)

    def withdraw(self, rule: str, source: int, span: Span) -> None:
        self._hits.get(source, {}).pop((rule, span[0]), None)

    def data_file(self, path: str) -> Value | None:
        return tables.contents(path, self._data, self.budget)

    def find(self, path: str, asker: int, language: str | None = None) -> int | None:
        """The file that an import or a command names. Of several with its name, the nearest."""
        here = self._sources[asker].file
        named = [
            index
            for index in self._by_name.get(stem(path), ())
            if index != asker and language in (None, self._sources[index].language)
        ]

        self.budget.spend(3 * len(named))

        def nearness(index: int) -> tuple[bool, int]:
            file = self._sources[index].file
            return path.endswith(posixpath.basename(file)), len(posixpath.commonprefix([here, file]))

        return max(named, key=nearness, default=None)

    def find_in_folder(self, package: str, module: str) -> int | None:
        """The file that `from package import module` names. The package of a relative import is "."."""
        for index in self._by_name.get(module, ()):
            folder = posixpath.basename(posixpath.dirname(self._sources[index].file))
            if package == "." or package.rpartition(".")[2] == folder.lower():
                return index
        return None

    def may_export_secrets(self, index: int) -> bool:
        own = self._keywords[index]
        return index in self._exporters or own.has("secret") or own.is_short

    def module(self, index: int) -> Flow:
        """A source, followed on its own."""
        if index not in self._modules:
            self._follow(index)
        flow = self._modules[index] = self._modules.pop(index)
        return flow

    def _follow_alone(self, index: int) -> None:
        """Follow a source, then any that its overrun cut short. Memory is given back between them."""
        due = [index]
        for source in due:
            if self._tokens_held > _KEPT_TOKENS:
                self._drop_old_modules(keep=_KEPT_TOKENS * 2 // 3)
            self._tokens_in_use = 0
            self._follow(source)
            due += [other for other in self._interrupted if other not in due]
            self._interrupted.clear()

    def _drop_old_modules(self, keep: int) -> None:
        self._trees.clear()
        self._tokens = {index: self._tokens.get(index, 0) for index in self._modules}
        self._tokens_held = sum(self._tokens.values())
        for index in list(self._modules):
            if self._tokens_held <= keep:
                break
            self._tokens_held -= self._tokens.pop(index)
            del self._modules[index]
            self.files.forget(index)
        # Functions and their scopes refer to each other, and the collector cannot see what a tree weighs.
        gc.collect()

    def hold(self, tokens: int) -> None:
        """Count memory that the source under way needs, in tokens of parsed code."""
        if self._tokens_in_use + tokens > limits.CODE_TOKENS:
            error = OverLimit if tokens > limits.CODE_TOKENS else _TooMuchCode
            raise error(f"its code, with what that imports and runs, has over {limits.CODE_TOKENS:,} tokens")
        index = self._under_way[-1]
        self._tokens[index] = self._tokens.get(index, 0) + tokens
        self._tokens_in_use += tokens
        self._tokens_held += tokens
        self.budget.borrow(self._tokens_held * _BYTES_PER_TOKEN)

    def _follow(self, index: int) -> None:
        keywords = self._keywords[index]
        languages = [keywords.source.language]
        if languages == ["shell"] and vocabulary.pattern("powershell_in_shell").search(keywords.text):
            languages.insert(0, "powershell")
        self._followed.setdefault(index, (set(), set()))
        for language in languages:
            flow = self._modules[index] = Evaluator(self, index, language, keywords.text)
            self._under_way.append(index)
            try:
                with self.budget.charging(self._paying_files[index]):
                    self._run(flow, keywords)
            except OverLimit as cause:
                if isinstance(cause, _TooMuchCode) and len(self._under_way) > 1:
                    del self._modules[index]
                    self._interrupted.append(index)
                    raise
                self.report("over-limit", index, flow.span, str(cause))
            finally:
                self._under_way.pop()
            self._followed[index] = flow.functions.secret_names, self.files.secret_names(index)

    def _run(self, flow: Evaluator, keywords: Keywords) -> None:
        self.budget.descend(_FRAMES_PER_SOURCE, 100)
        if len(keywords.text) > SHORT_CHARS:
            names = self._names_handed.get(flow.source, set())
            starts = {"secret", *keywords.possible_flows}
            flow.functions.keyword_positions = keywords.positions(
                starts, names | self._data.named_by(keywords)
            )
            flow.functions.notable_names |= self._secret_names if names else set()
        self._printed[flow.source] = made_of(flow.run(self._tree(flow.language, keywords.text)))

    def _tree(self, language: str, text: str) -> Node:
        if (language, text) not in self._trees:
            tokens = count_tokens(text)
            self.hold(tokens + 20)
            self.budget.spend(20 + 2 * tokens + len(text) // 32)
            self._trees[language, text] = LANGUAGES[language].lower(plain(text), self.budget)
        return self._trees[language, text]

    def run_text(self, host: Flow, language: str, text: str, hole: Value, arguments: Value) -> Value:
        """Follow code that other code runs. Its hits are reported where it is started."""
        if text in self._running:
            return UNKNOWN
        if len(self._running) >= _NESTING:
            raise OverLimit(f"its code runs other code more than {_NESTING} deep")
        flow = Evaluator(self, host.source, language, text, host)
        flow.stdin, flow.hole, flow.arguments = host.stdin, hole, arguments
        if language == host.language:
            flow.globals.parent = host.scope
        self._running.append(text)
        try:
            self.budget.descend(_FRAMES_PER_SOURCE, 50)
            output = flow.run(self._tree(language, text))
            self.budget.ascend(_FRAMES_PER_SOURCE)
            return output
        finally:
            self._running.pop()

    def run_sibling(self, host: Flow, index: int, arguments: Value) -> Value:
        """What another file of the unit prints. It is followed again if it is handed something of note."""
        if self.may_export_secrets(index):
            self.module(index)
        if len(self._running) > 2 or not (is_notable(arguments) or is_notable(host.stdin)):
            return made_of(self._printed.get(index, UNKNOWN)).without("input")
        self.module(index)
        own = {rule for rule, _ in self._hits.get(index, ())}
        hits = self._hits.setdefault(host.source, {})
        self.budget.spend((len(hits) + len(self._hits.get(index, ()))) // 4)
        before = set(hits)
        source = self._sources[index]
        output = self.run_text(host, source.language, self._keywords[index].text, UNKNOWN, arguments)
        for key in hits.keys() - before:
            if key[0] in own:
                del hits[key]  # already reported in the file itself
        return output
