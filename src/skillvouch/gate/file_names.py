"""Naming a skill's files to the model. A name is the skill's own text, so only common words are repeated."""

import re
from collections.abc import Iterable

from skillvouch.base.results import Mismatch, State

_SHOWN = 3
_STEMS = frozenset(
    "skill readme license changelog agents claude gemini plugin hooks mcp settings config package lock"
    " requirements makefile index main run init setup helper helpers utils test tests script scripts bin lib"
    " src reference references docs notes guide example examples template templates assets commands skills"
    " state cache log logs history last data output tmp node_modules venv".split()
)
_SUFFIXES = frozenset(
    "md txt json jsonl yaml yml toml csv log db sqlite html css py sh js mjs ts rb go ps1 bat png pdf".split()
)
_VERBS: dict[State, str] = {
    "drift": "changed",
    "untracked": "new",
    "missing": "gone",
    "mode": "exec bit",
    "line-endings": "line endings",
}


def what_changed(mismatches: Iterable[Mismatch]) -> str:
    """As in "changed: SKILL.md, scripts/*.py; new: state.json"."""
    by_verb: dict[str, list[str]] = {}
    for file, state, _ in mismatches:
        by_verb.setdefault(_VERBS.get(state, state), []).append(masked(file))
    return "; ".join(f"{verb}: {_listed(names)}" for verb, names in by_verb.items())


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


def _listed(names: list[str]) -> str:
    shown = list(dict.fromkeys(names))[:_SHOWN]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")
