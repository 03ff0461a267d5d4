"""Which files the tests of a `find` command let through."""

import re
from collections.abc import Iterator, Sequence

from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.taint.sanitizers import is_selective
from skillvouch.scanner.code.taint.values import Value

_BY_NAME = re.compile(r"-i?(?:name|path|wholename|regex|lname)")
_BY_AGE_OR_SIZE = re.compile(r"-(?:[acm](?:time|min)|size)")
_NESTING = 8
EVERYTHING = "*"


def names_found(tests: Sequence[Value]) -> list[str]:
    """A pattern for each kind of name that is found."""
    return _alternatives(iter(tests), 0) or [EVERYTHING]


def _alternatives(words: Iterator[Value], depth: int) -> list[str]:
    found: list[str] = []
    names, negated = [EVERYTHING], False
    for word in words:
        test = word.text
        if test == ")":
            break
        if test in ("-o", "-or", ","):
            found, names = found + names, [EVERYTHING]
        elif test == "-prune":
            names = []
        elif (passed := _passed(test, words, depth)) and not negated and EVERYTHING not in passed:
            names = passed if names in ([EVERYTHING], [HOLE]) else names
        negated = test in ("!", "-not")
    return found + names


def _passed(test: str, words: Iterator[Value], depth: int) -> list[str]:
    if test == "(" and depth < _NESTING:
        return _alternatives(words, depth + 1)
    if _BY_NAME.fullmatch(test):
        return [text if is_selective(text) else EVERYTHING for text in next(words, Value()).texts]
    if _BY_AGE_OR_SIZE.fullmatch(test):
        # Not `-size +0` or `-mtime -9999`, which hold for every file.
        return [EVERYTHING if re.fullmatch(r"\+0\D?|-\d{3,}\D?", next(words, Value()).text) else HOLE]
    return [HOLE] if test in ("-empty", "-newer", "-newermt", "-xtype") else []
