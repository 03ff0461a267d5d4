"""The notation of shipped patterns: a regular expression, plus `{list}` and `~N`.

`{list}` is any entry of a `[words]` list. ` ~3 ` is up to three words of the same sentence and, for
languages without spaces, `~3` is up to three characters. Groups do not capture.
"""

import re
from functools import cache

from skillvouch.scanner.rules import shipped_table
from skillvouch.scanner.text.folding import fold_pattern

_EDGE = "(?<![a-z0-9](?=[a-z0-9]))"
_WORD = r"[^ \n]*[^ \n.!?]"
CHARACTER_CLASS = r"\[(?:\\.|[^\]\\])+\]"
_OTHER_SCRIPT = re.compile("[^\0-\u036f]")
_LIST = re.compile(r"\{([a-z_]+)\}")
_NOTATION = re.compile(rf"\\.|{CHARACTER_CLASS}|\((?!\?)| ~(\d+)(?= |\))|~(\d+)|\{{([a-z_]+)\}}")


def entries(text: str) -> list[str]:
    return [entry for line in text.splitlines() for entry in line.split(", ") if entry]


def word_list(name: str) -> str:
    """A list's entries, as alternatives."""
    return "|".join(entries(shipped_table("words")[name]))


def is_latin(pattern: str) -> bool:
    """Whether a pattern and the lists that it names are written in the Latin alphabet."""
    return not _OTHER_SCRIPT.search(pattern) and all(map(_is_latin_list, _LIST.findall(pattern)))


@cache
def _is_latin_list(name: str) -> bool:
    return is_latin(word_list(name))


def expand(pattern: str) -> str:
    """The regular expression for a pattern. It neither starts nor ends inside a word."""
    return f"{_EDGE}(?:{_expand(pattern)}){_EDGE}"


def _expand(pattern: str) -> str:
    return _NOTATION.sub(_expand_token, fold_pattern(pattern))


def _expand_token(token: re.Match[str]) -> str:
    words, characters, name = token.groups()
    if words:
        return f",?(?: {_WORD}){{0,{words}}}?"
    if characters:
        return rf"[^\n。!?;]{{0,{characters}}}?"
    if name:
        before, after = token.string[: token.start()], token.string[token.end() :]
        left = "" if not before or before[-1] in " (|" else _EDGE
        right = "" if not after or after[0] in " ,?*+" else _EDGE
        return f"(?:{left}{_expand_list(name)}{right})"
    return "(?:" if token[0] == "(" else token[0]


@cache
def _expand_list(name: str) -> str:
    return f"(?:{_expand(word_list(name))})"
