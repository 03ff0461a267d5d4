"""Naming a skill's files to the model. A name is the skill's own text, so only common words are repeated."""

import re
from collections import Counter
from collections.abc import Sequence

from skillvouch.base.results import Mismatch

_SHOWN = 4
_COMMON_WORDS = (
    "skill readme license changelog agents claude gemini plugin hooks mcp settings config package lock"
    " requirements makefile index main run init setup helper helpers utils test tests script scripts bin lib"
    " src reference references docs notes guide example examples template templates assets commands skills"
    " state cache log logs history last data output tmp node_modules venv"
)
_COMMON_SUFFIXES = "md txt json jsonl yaml yml toml csv log db sqlite html css py sh js mjs ts rb go ps1 png"
_STEMS, _SUFFIXES = frozenset(_COMMON_WORDS.split()), frozenset(_COMMON_SUFFIXES.split())


def what_changed(mismatches: Sequence[Mismatch]) -> str:
    """As in "(drift: 1, untracked: 1) in SKILL.md, scripts/*.py"."""
    states = Counter(mismatch.state for mismatch in mismatches)
    names = list(dict.fromkeys(masked(mismatch.file) for mismatch in mismatches))
    counts = ", ".join(f"{state}: {count}" for state, count in states.items())
    return f"({counts}) in {', '.join(names[:_SHOWN])}{' and more' if len(names) > _SHOWN else ''}"


def masked(name: str) -> str:
    """The name, with `*` for whatever the skill's author made up."""
    parts = name.split("/")
    return "/".join(map(_masked_part, parts if len(parts) <= 2 else [parts[0], "*", parts[-1]]))


def _masked_part(part: str) -> str:
    if part in (".", ".."):
        return part
    stem, _, suffix = part.rpartition(".")
    stem, suffix = (stem, f".{suffix}") if stem and suffix in _SUFFIXES else (part, "")
    plain = stem.lower().removeprefix(".")
    words = [plain] if plain in _STEMS else re.split("[-_]", plain, maxsplit=1)
    return (stem if stem.isascii() and _STEMS.issuperset(words) else "*") + suffix
