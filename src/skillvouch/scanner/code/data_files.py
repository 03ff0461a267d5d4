"""The unit's data files, from which its code may take paths, hosts and commands."""

import posixpath
import re
from collections.abc import Mapping

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.keywords import Candidates, Keywords
from skillvouch.scanner.code.sources import SourceCode

_CHARS = 256 * 1024
_NAME_BACKWARDS = re.compile(r"[\w.-]{0,80}")


class DataFiles:
    def __init__(self, texts: Mapping[str, str], candidates: Candidates, budget: Budget) -> None:
        self._candidates, self._budget = candidates, budget
        self._texts: dict[str, list[str]] = {}
        self._keywords: dict[str, list[Keywords]] = {}
        for path, text in texts.items():
            name = posixpath.basename(path).lower()
            if len(text) <= _CHARS and vocabulary.pattern("data_file").search(name):
                self._texts.setdefault(name, []).append(text)

    def texts(self, name: str) -> list[str]:
        """Those of every file with this name, in whichever folder."""
        return self._texts.get(name, [])

    def named_by(self, code: Keywords) -> set[str]:
        if not self._texts:
            return set()
        text, names = code.lowered, set()
        self._budget.spend_on_search(len(text))
        for extension in vocabulary.pattern("data_file").finditer(text):
            self._budget.spend(2)
            before = _NAME_BACKWARDS.match(text[max(0, extension.start() - 80) : extension.start()][::-1])
            names.add((before[0][::-1] if before else "") + extension[0])
        return names & self._texts.keys()

    def feed(self, code: Keywords) -> bool:
        """Whether a file that the code names has keywords for a taint source, and the code for its sink."""
        return any(
            code.has(sink) and data.has(source)
            for name in sorted(self.named_by(code))
            for data in self._keywords_in(name)
            for source, sink in vocabulary.table("keywords")["data_flows"]
        )

    def _keywords_in(self, name: str) -> list[Keywords]:
        if name not in self._keywords:
            self._budget.spend(sum(map(len, self._texts[name])) // 16)
            sources = (SourceCode(name, "shell", text) for text in self._texts[name])
            self._keywords[name] = [Keywords(source, self._candidates, self._budget) for source in sources]
        return self._keywords[name]
