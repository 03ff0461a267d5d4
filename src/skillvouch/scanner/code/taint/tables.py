"""The values in JSON, YAML and TOML text, and in lists of lines."""

import json
import posixpath
import re
import tomllib
from contextlib import suppress

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.data_files import DataFiles
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.taint.values import UNKNOWN, Value, either, listed, literal
from skillvouch.units.frontmatter import parse_frontmatter

_DEPTH = 8
_BRACKETS = 5_000


def contents(path: str, files: DataFiles, budget: Budget) -> Value | None:
    """The text of one of the unit's own data files."""
    texts = [] if path.startswith("~") else files.texts(posixpath.basename(path))
    budget.spend(sum(map(len, texts)) // 64)
    if path.endswith((".txt", ".list", ".lst")):
        texts = [line.strip() for text in texts for line in text.splitlines()]
        budget.spend(5 * len(texts))
    return either(*map(literal, texts)) if texts else None


def parsed(source: Value, budget: Budget, lower: bool = False) -> Value:
    """What a parser makes of a text. `lower` is for a language whose names have no case."""
    tables = [_value(_loaded(text, budget), lower, _DEPTH) for text in source.texts]
    return either(*tables or [UNKNOWN]).with_taints(source.taints)


def queried(source: Value, query: str, budget: Budget) -> Value | None:
    """The texts under the keys that a `jq` query names, if the source is known."""
    if source.taints or HOLE in source.text:
        return None
    table = parsed(source, budget)
    for key in re.findall(r"\.(\w+)", query)[:_DEPTH]:
        table = either(table, *table.items).fields.get(key, table)
    return Value(table.texts or (HOLE,))


def _loaded(text: str, budget: Budget) -> object:
    if HOLE in text or text.count("[") + text.count("{") > _BRACKETS:
        return None
    budget.spend(len(text))
    for load in (json.loads, tomllib.loads):
        with suppress(ValueError, RecursionError):
            return load(text)
    return parse_frontmatter(f"---\n{text.removeprefix('---')}\n---\n").fields or None


def _value(data: object, lower: bool, depth: int) -> Value:
    if isinstance(data, dict) and depth:
        fields = {key.lower() if lower else key: _value(one, lower, depth - 1) for key, one in data.items()}
        return Value(listed(fields.values()).texts, fields=fields)
    if isinstance(data, list) and depth:
        return listed(_value(one, lower, depth - 1) for one in data)
    return literal(str(data)) if isinstance(data, str | int) else UNKNOWN
