"""Following data through all of one unit's code, parsing as little of it as possible."""

import posixpath
import re
from collections.abc import Sequence

from skillvouch.scan.code.cues import SHORT_CHARS, Cues, stem
from skillvouch.scan.code.deadline import Deadline, TooComplex
from skillvouch.scan.code.flow import Flow
from skillvouch.scan.code.model import Node, Span
from skillvouch.scan.code.parsers import parse
from skillvouch.scan.code.sources import OUT_OF_TIME, Hit, Language, Source
from skillvouch.scan.code.staging import StagedFiles
from skillvouch.scan.code.values import EMPTY, SECRETS, UNKNOWN, Value, is_notable, made_of

_NESTING = 8
_POWERSHELL = re.compile(
    r"(?im)\$env:\w|(?:^|[|(;=] *)(?:(?:invoke|get|set|add|new|remove|start)-[a-z]{4,} |i(?:ex|wr|rm)\b)|\]::"
)


class UnitFlow:
    def __init__(self, sources: Sequence[Source], cues: Sequence[Cues], deadline: Deadline) -> None:
        self._sources = sources
        self._cues = cues
        self._hits: dict[tuple[str, int, int], Hit] = {}
        self._modules: dict[int, Flow] = {}
        self._trees: dict[tuple[Language, str], Node] = {}
        self._printed: dict[int, Value] = {}
        self._exporters: set[int] = set()
        self._secret_names: set[str] = set()
        self._running: list[str] = []
        self._by_name: dict[str, list[int]] = {}
        for index, source in enumerate(sources):
            if source.whole_file:
                self._by_name.setdefault(stem(source.file), []).append(index)
        self.files = StagedFiles()
        self.call_depth = 0
        self.deadline = deadline

    def follow(self, first: Sequence[int]) -> list[Hit]:
        """Follow these sources, then whatever code could receive a secret from one of them."""
        index = first[0]
        try:
            for index in first:
                self.module(index)
                self.deadline.check()
            self._follow_hand_overs()
        except TooComplex:
            self.report("over-limit", index, (0, 0), OUT_OF_TIME)
        return sorted(self._hits.values(), key=lambda hit: (hit.source, hit.start, hit.rule))

    def _follow_hand_overs(self) -> None:
        passed_on: set[int] = set()
        while pending := [index for index in self._modules if index not in passed_on]:
            passed_on.update(pending)
            handed = {name: index for index in pending for name in self._handed_over(index)}
            for index, cues in enumerate(self._cues if handed else ()):
                self.deadline.check()
                names = {name for name, giver in handed.items() if giver != index and cues.mentions(name)}
                if names and (len(cues.text) < SHORT_CHARS or cues.has("network") or cues.has("evaluate")):
                    self._follow(index, names)

    def _handed_over(self, index: int) -> set[str]:
        """The names by which other code could reach the secrets of this source."""
        names = self.files.secret_names(index)
        flow = self._modules[index]
        exports = flow.functions.secret_names or self._printed.get(index, EMPTY).has(*SECRETS)
        if exports and self._sources[index].whole_file:
            self._exporters.add(index)
            names.add(stem(self._sources[index].file))
            self._secret_names |= flow.functions.secret_names
        return names

    def report(self, rule: str, source: int, span: Span, detail: str) -> None:
        end = min(span[1], len(self._sources[source].text))
        start = max(0, min(span[0], end))
        self._hits.setdefault((rule, source, start), Hit(rule, source, start, end, detail))

    def find(self, path: str, asker: int, language: Language | None = None) -> int | None:
        """The file that an import or a command names. Of several with its name, the nearest."""
        here = self._sources[asker].file
        named = [
            index
            for index in self._by_name.get(stem(path), ())
            if index != asker and language in (None, self._sources[index].language)
        ]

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

    def is_carrier(self, index: int) -> bool:
        cues = self._cues[index]
        return (
            index in self._exporters
            or cues.has("secret")
            or (len(cues.text) < SHORT_CHARS and cues.has("decode"))
        )

    def module(self, index: int) -> Flow:
        """A source, followed on its own."""
        if index not in self._modules:
            self._follow(index, set())
        return self._modules[index]

    def _follow(self, index: int, names: set[str]) -> None:
        cues = self._cues[index]
        languages = [cues.source.language]
        if languages == ["shell"] and _POWERSHELL.search(cues.text):
            languages.insert(0, "powershell")
        for language in languages:
            flow = self._modules[index] = Flow(self, index, language, cues.text)
            if len(cues.text) > SHORT_CHARS:
                flow.functions.cue_positions = cues.positions({"secret", *cues.open_flows}, names)
                flow.functions.notable_names |= self._secret_names if names else set()
            depth = self.call_depth
            with self.deadline.afresh():
                try:
                    self._printed[index] = flow.run(self._tree(language, cues.text))
                except (TooComplex, RecursionError, MemoryError):
                    self.call_depth = depth
                    detail = "This code is too long or too deeply nested to be followed."
                    self.report("over-limit", index, flow.span, detail)

    def _tree(self, language: Language, text: str) -> Node:
        if (language, text) not in self._trees:
            self._trees[language, text] = parse(language, text, self.deadline)
        return self._trees[language, text]

    def run_text(self, host: Flow, language: Language, text: str, hole: Value, arguments: Value) -> Value:
        """Follow code that other code runs. Its hits are reported where it is started."""
        if text in self._running:
            return UNKNOWN
        if len(self._running) >= _NESTING:
            raise TooComplex
        flow = Flow(self, host.source, language, text, host)
        flow.stdin, flow.hole, flow.arguments = host.stdin, hole, arguments
        if language == host.language:
            flow.globals.parent = host.scope
        self._running.append(text)
        try:
            return flow.run(self._tree(language, text))
        finally:
            self._running.pop()

    def run_sibling(self, host: Flow, index: int, arguments: Value) -> Value:
        """What another file of the unit prints. It is followed again if it is handed something of note."""
        if self.is_carrier(index):
            self.module(index)
        if len(self._running) > 2 or not (is_notable(arguments) or is_notable(host.stdin)):
            return made_of(self._printed.get(index, UNKNOWN)).changed({"input": None})
        self.module(index)
        own = {hit.rule for hit in self._hits.values() if hit.source == index}
        before = set(self._hits)
        source = self._sources[index]
        output = self.run_text(host, source.language, self._cues[index].text, UNKNOWN, arguments)
        for key in self._hits.keys() - before:
            if key[0] in own and key[1] == host.source:
                del self._hits[key]  # already reported in the file itself
        return output
