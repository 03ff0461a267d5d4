"""Deciding cheaply whether code needs parsing: are both ends of some flow in it?"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, cached_property

from skillvouch.scan.code import vocabulary
from skillvouch.scan.code.sources import Source

Candidates = Callable[[str], Iterable[int]]

_FAMILY = {"shell": "commands", "powershell": "commands", "python": "code", "javascript": "code"}
_LITERAL = re.compile(r"(\\b)?((?:(?:[^\\.\[\](){}|?*+^$]|\\[^\w])(?![?*{]))+)")
# Python reads full-width and mathematical letters in a name as the plain ones.
_WIDE_LETTER = re.compile("[\u2100-\u214f\uff21-\uff5a\U0001d400-\U0001d6a3]")


@cache
def _index() -> dict[str, list[tuple[str, str, str]]]:
    """From each literal to the cues that start with it: their group, family and regex."""
    groups = dict(vocabulary.table("cues")["cues"])
    hosts = [re.escape(host) for host in sorted(vocabulary.words("paste_or_tunnel", "hosts"))]
    groups["alone"] = groups["alone"] | {"any": groups["alone"]["any"] + hosts}
    index: dict[str, list[tuple[str, str, str]]] = {}
    for group, own in groups.items():
        for lists in (own, *(groups[name] for name in own.get("include", ()))):
            for family in ("any", "code", "commands"):
                for cue in lists.get(family, ()):
                    literal, regex = _split(cue)
                    index.setdefault(literal, []).append((group, family, regex))
    return index


def _split(cue: str) -> tuple[str, str]:
    start = _LITERAL.match(cue)
    if not start:
        raise ValueError(f"the cue {cue!r} does not start with literal text")
    # `re` searches ten times faster when the literal comes first, so the boundary is checked after it.
    regex = rf"{start[2]}(?<!\w{start[2]}){cue[start.end() :]}" if start[1] else cue
    return re.sub(r"\\(.)", r"\1", start[2]) if "\\" in start[2] else start[2], regex


@cache
def triggers() -> tuple[str, ...]:
    """Lower-case ASCII literals for the prefilter. Code that holds none of them has no hit."""
    return tuple(_index())


@cache
def _compiled(regex: str) -> re.Pattern[str]:
    return re.compile(regex, re.ASCII)


@cache
def _cues_at(family: str) -> list[list[tuple[str, str]]]:
    return [
        [(group, regex) for group, own, regex in cues if own in ("any", family)] for cues in _index().values()
    ]


class Cues:
    """The cues in one source. Each group is looked for only when a decision depends on it."""

    def __init__(self, source: Source, candidates: Candidates | None) -> None:
        self.source = source
        self.text = source.text
        if source.language == "python" and not self.text.isascii():
            self.text = _WIDE_LETTER.sub(lambda wide: unicodedata.normalize("NFKC", wide[0])[0], self.text)
        if candidates:
            present = candidates(self.text)
        else:
            present = (index for index, literal in enumerate(triggers()) if literal in self.lowered)
        self._possible: dict[str, list[str]] = {}
        cues_at = _cues_at(_FAMILY[source.language])
        for index in present:
            for group, regex in cues_at[index]:
                self._possible.setdefault(group, []).append(regex)
        self._found: dict[str, bool] = {}

    @cached_property
    def lowered(self) -> str:
        """As long as the text, which `str.lower` does not promise."""
        return self.text.encode("ascii", "replace").lower().decode("ascii")

    def has(self, group: str) -> bool:
        if group not in self._possible:
            return False
        if group not in self._found:
            self._found[group] = any(_compiled(regex).search(self.lowered) for regex in self._possible[group])
        return self._found[group]

    def open_flows(self) -> set[str]:
        """The first end of each flow whose two ends are here."""
        flows = vocabulary.table("cues")["flows"] if self._possible else ()
        return {
            first
            for first, second in flows
            if second in self._possible and self.has(first) and self.has(second)
        }

    def positions(self, groups: Iterable[str]) -> list[int]:
        regexes = {regex for group in groups for regex in self._possible.get(group, ())}
        return sorted(found.start() for regex in regexes for found in _compiled(regex).finditer(self.lowered))
