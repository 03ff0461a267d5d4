"""Deciding cheaply whether code needs parsing: are both ends of some flow in it?"""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache

from skillvouch.scan.code import vocabulary
from skillvouch.scan.code.sources import Source

Candidates = Callable[[str], Iterable[int]]

# Every function of a source this short is followed.
SHORT_CHARS = 3_000

_LINE_CHARS = 200
_COMMENTS = {"javascript": ("// ", "* ")}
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


def _mention(name: str) -> str:
    word = re.escape(name)
    imported = rf"(?<=import {word})|(?<=from {word})|(?<=from \.{word})|(?<=, {word})(?=[,\n])|(?= import )"
    return rf"{word}(?<![\w-]{word})(?![\w-])(?:(?<=[/\\\"']{word})|(?=\.\w)|{imported})"


@lru_cache(maxsize=2048)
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
            self._found[group] = next(self._starts(group), None) is not None
        return self._found[group]

    def _starts(self, group: str) -> Iterator[int]:
        text = self.lowered
        needed = vocabulary.table("cues")["cues"][group].get(f"{_FAMILY[self.source.language]}_after")
        comment = _COMMENTS.get(self.source.language, "# ")
        for regex in self._possible.get(group, ()):
            for found in _compiled(regex).finditer(text):
                start = found.start()
                before = text[max(0, start - _LINE_CHARS) : start]
                line = before.replace("\\\n", "").rpartition("\n")[2]
                if len(line) < _LINE_CHARS and line.lstrip().startswith(comment):
                    continue
                if not needed or len(line) == _LINE_CHARS or _compiled(needed).search(line):
                    yield start

    def open_flows(self) -> set[str]:
        """The first end of each flow whose two ends are here."""
        flows = vocabulary.table("cues")["flows"] if self._possible else ()
        return {
            first
            for first, second in flows
            if second in self._possible and self.has(first) and self.has(second)
        }

    def mentions(self, name: str) -> bool:
        """Whether the code seems to import, run or open a file of this name."""
        return name in self.lowered and bool(_compiled(_mention(name)).search(self.lowered))

    def positions(self, groups: Iterable[str], names: Iterable[str]) -> list[int]:
        mentions = (
            found.start() for name in names for found in _compiled(_mention(name)).finditer(self.lowered)
        )
        return sorted((*mentions, *(start for group in groups for start in self._starts(group))))


def stem(path: str) -> str:
    """The name by which a file is imported."""
    folder, name = posixpath.split(path.replace("\\", "/").lower())
    stem = name.rpartition(".")[0] or name
    return posixpath.basename(folder) if stem in ("index", "__init__") and folder else stem


def suspects(document: Source, candidates: Candidates | None) -> list[int]:
    """Offsets in a document at which there may be code worth extracting, in any language."""
    present = list(candidates(document.text)) if candidates else None
    shown = Cues(document._replace(language="shell"), None if present is None else lambda _: present)
    views = [shown]
    if any(sign in document.text for sign in ("```", "~~~", "<script")):
        views.append(
            Cues(document._replace(language="python"), None if present is None else lambda _: present)
        )
    groups = {"secret", "decode", "upload"}
    return sorted({start for view in views for start in view.positions(view.open_flows() | groups, ())})


def worth_parsing(unit: Sequence[Cues]) -> list[int]:
    return [
        index
        for index, own in enumerate(unit)
        if own.open_flows() or _is_short_script(own) or _hands_over(own, unit)
    ]


def _is_short_script(own: Cues) -> bool:
    short = own.source.whole_file and len(own.text) < SHORT_CHARS
    return short and any(map(own.has, vocabulary.table("cues")["short_scripts"]))


def _hands_over(own: Cues, unit: Sequence[Cues]) -> bool:
    """Whether one end of a flow is here, and the other is in code that this is tied to."""
    if own.has("secret"):
        ends = [other for other in unit if other is not own and other.has("network")]
        if ends and own.has("stage"):
            return True
    elif len(own.text) < SHORT_CHARS and own.has("decode"):
        ends = [other for other in unit if other.source.whole_file and other.has("evaluate")]
    else:
        return False
    if not ends:
        return False
    if any(own.mentions(stem(end.source.file)) for end in ends if end.source.whole_file):
        return True
    name = stem(own.source.file)
    return own.source.whole_file and any(other is not own and other.mentions(name) for other in unit)
