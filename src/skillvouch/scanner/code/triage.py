"""Which code is worth parsing, and which parts of a document are worth extracting as code."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.keywords import SHORT_CHARS, Candidates, Keywords, stem, triggers_in
from skillvouch.scanner.code.languages import LANGUAGES
from skillvouch.scanner.code.sources import SourceCode
from skillvouch.scanner.text.normalise import lowered

_ONE_OF_EACH_FAMILY = ("shell", "python")
_COMMAND_CHARS = 400
# In a unit with more sources, comparing each pair would cost more than parsing.
_COMPARED_SOURCES = 1_000
# With more keywords than this, sifting them is slow, and all are left to the caller.
_SIFTED_OFFSETS = 20_000
_REACH = 200


def worth_parsing(own: Keywords, unit: Sequence[Keywords]) -> bool:
    return bool(own.possible_flows) or _is_short_script(own) or _may_reach_other_code(own, unit)


def _is_short_script(own: Keywords) -> bool:
    short = len(own.text) < (SHORT_CHARS if own.source.whole_file else _COMMAND_CHARS)
    return short and any(map(own.has, vocabulary.table("keywords")["short_scripts"]))


def _may_reach_other_code(own: Keywords, unit: Sequence[Keywords]) -> bool:
    """Whether a taint source is here, and a sink in other code that may receive its data."""
    if len(unit) > _COMPARED_SOURCES:
        return own.has("secret") or own.has("decode")
    if own.has("secret"):
        own.budget.spend(len(unit) // 4)
        ends = [other for other in unit if other is not own and other.has("network")]
        if ends and own.has("write_file"):
            return True
    elif own.is_short and own.has("decode"):
        own.budget.spend(len(unit) // 4)
        ends = [other for other in unit if other.source.whole_file and other.has("evaluate")]
    else:
        return False
    if not ends:
        return False
    if any(own.mentions(stem(end.source.file)) for end in ends if end.source.whole_file):
        return True
    name = stem(own.source.file)
    return own.source.whole_file and any(other is not own and other.mentions(name) for other in unit)


def suspects(text: str, candidates: Candidates = triggers_in, budget: Budget | None = None) -> list[int]:
    """Offsets in a document where a taint source or a sink may be, found without parsing its Markdown."""
    budget = budget or Budget()
    budget.spend(20 + len(text) // 64)
    # Inline code ends at its backtick as a script ends at a line break.
    plain = lowered(text).replace("`", "\n")
    present = candidates(plain)
    offsets: set[int] = set()
    for language in _ONE_OF_EACH_FAMILY:
        whole = Keywords(SourceCode("", language, plain, False), lambda _: present, budget)
        starts = whole.positions(whole.possible_flows, ())
        ends = whole.positions(("secret", "upload"), ()) if language == "shell" else []
        if len(starts) + len(ends) > _SIFTED_OFFSETS:
            return sorted({*offsets, *starts, *ends})
        for (low, high), inside in _parts(text, starts):
            budget.spend(50 + (high - low) // 64)
            part = (
                whole
                if high - low == len(text)
                else Keywords(SourceCode("", language, plain[low:high], False), candidates, budget)
            )
            if part.possible_flows:
                offsets.update(inside)
        offsets.update(end for end in ends if _names_a_file(plain, end))
    return sorted(offsets)


def _parts(text: str, offsets: list[int]) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """The offsets grouped by the stretch of text that holds them, cut where no code can reach across."""
    cuttable = bool(offsets) and "````" not in text and "~~~" not in text
    first = 0
    while first < len(offsets):
        low = max(0, text.rfind("```", 0, offsets[first])) if cuttable else 0
        high = text.find("```", offsets[first]) if cuttable else -1
        high = len(text) if high < 0 else high
        last = bisect_right(offsets, high)
        yield (low, high), offsets[first:last]
        first = last


def _names_a_file(text: str, offset: int) -> bool:
    """Whether a command with a source or a sink names a script or a scratch file that may hold the other."""
    before, after = text[max(0, offset - _REACH) : offset], text[offset : offset + _REACH]
    return bool(_script_name().search(before.rpartition("\n")[2] + after.partition("\n")[0]))


@cache
def _script_name() -> re.Pattern[str]:
    extensions = "|".join(word for language in LANGUAGES.values() for word in language.extensions.split())
    return re.compile(rf"\.(?:{extensions})\b|scripts/|/tmp/|\./")
