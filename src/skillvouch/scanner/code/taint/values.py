"""Abstract values: the texts that a value may have, and its taints, which say where it came from."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, product
from math import prod
from types import MappingProxyType
from typing import Literal, NamedTuple

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.sources import Template

_TEXTS = 48
_TEXT_CHARS = 256 * 1024
ITEMS = 256
_OUTSIDE_URL = re.compile(r"\w{2,5}://[\w.-]{1,200}\.(?!local\b)[a-z]")
_PLACEHOLDER = re.compile(r"%[-\d.]*[sdbqr]|\{\w*\}")

TaintKind = Literal[
    "store",  # the contents of a credential store
    "store-field",  # one field picked out of one
    "env-file",  # the contents of a project's secrets file
    "env-line",  # a piece of one, which is whole again once the pieces are collected
    "environment",
    "variable-names",
    "token",
    "private",  # the user's documents, mail or browsing history
    "decoded",
    "downloaded",
    "socket",  # a raw connection, or what was read from one
    "input",
    "shell",  # a shell that waits for commands, or its output
    "remote-output",  # the output of a command that came from the network
    "host",  # where a connection leads
    "route",  # what is covert about the address of a request that is not sent yet
]
SECRETS = frozenset({"store", "store-field", "env-file", "env-line", "environment", "token", "private"})


class Taint(NamedTuple):
    kind: TaintKind
    detail: str = ""
    partial: bool = False
    """Only some of it got through a filter, perhaps a single token."""
    owner: str = ""
    """The host or the service whose login this is."""
    template: Template = Template.NO


class Value(NamedTuple):
    texts: tuple[str, ...] = (HOLE,)
    """For a list or a mapping, the texts of its elements."""
    taints: frozenset[Taint] = frozenset()
    ref: str = ""
    """The library object that this is, as a dotted name in lower case."""
    items: tuple[Value, ...] = ()
    fields: Mapping[str, Value] = MappingProxyType({})
    target: object = None
    """The function, instance or sibling module that this is."""

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else ""

    def has(self, *kinds: str) -> bool:
        return any(taint.kind in kinds for taint in self.taints) if self.taints else False

    def with_taints(self, taints: Iterable[Taint]) -> Value:
        return self._replace(taints=self.taints.union(taints))

    def also(self, kind: TaintKind) -> Value:
        return self.with_taints([Taint(kind)])

    def without(self, *kinds: TaintKind) -> Value:
        return self.changed(dict.fromkeys(kinds)) if self.taints else self

    def changed(self, changes: Mapping[TaintKind, TaintKind | None]) -> Value:
        """With some kinds of taint turned into others, or dropped."""
        if not self.taints:
            return self
        kinds = ((changes.get(taint.kind, taint.kind), taint) for taint in self.taints)
        return self._replace(taints=frozenset(taint._replace(kind=kind) for kind, taint in kinds if kind))


UNKNOWN = Value()
EMPTY = Value(())
HOME = Value(("~",))
ENVIRONMENT = Value(taints=frozenset({Taint("environment")}), ref="os.environ")


def literal(text: str) -> Value:
    return Value((text,))


def made_of(*values: Value) -> Value:
    """Unknown text that holds whatever these hold."""
    taints = [value.taints for value in values if value.taints]
    return Value(taints=taints[0].union(*taints[1:])) if taints else UNKNOWN


def tainted(kind: TaintKind, *values: Value) -> Value:
    return made_of(*values).also(kind)


def decoded(encoded: Value) -> Value:
    """The result of a decoder. Literal base64 or hex is decoded, since it may name a file or a host."""
    result = tainted("decoded", encoded)
    with suppress(ValueError):
        is_hex = re.fullmatch("(?:[0-9a-f]{2})+", encoded.text)
        data = bytes.fromhex(encoded.text) if is_hex else b64decode(encoded.text, validate=True)
        if data.isascii() and data.decode().strip().isprintable() and len(data) <= vocabulary.NAME_CHARS:
            return result._replace(texts=(data.decode().strip() or HOLE,))
    return result


def either(*values: Value) -> Value:
    known = [value for value in values if value is not EMPTY]
    if len(known) <= 1:
        return known[0] if known else EMPTY
    texts = _bounded(chain.from_iterable(value.texts for value in known))
    ref, items, target = "", known[0].items, None
    fields: dict[str, Value] = {}
    for value in known:
        ref, items, target = ref or value.ref, value.items or items, value.target or target
        for key, field in islice(value.fields.items(), ITEMS):
            earlier = fields.get(key, field)
            fields[key] = field if earlier is field else _flat(earlier, field)
    return Value(texts, made_of(*known).taints, ref, items, fields, target)


def _flat(earlier: Value, later: Value) -> Value:
    return later._replace(texts=_bounded(earlier.texts + later.texts), taints=earlier.taints | later.taints)


def listed(items: Iterable[Value]) -> Value:
    kept = tuple(items)
    texts = _bounded(chain.from_iterable(item.texts for item in kept))
    return Value(texts, made_of(*kept).taints, items=kept if len(kept) <= ITEMS else ())


def joined(*parts: Value, between: str = "") -> Value:
    choices = [part.texts or ("",) for part in parts]
    if prod(map(len, choices)) > _TEXTS:
        choices = [(*filter(_is_notable_text, texts[2:]), *texts[:2]) for texts in choices]
    if sum(max(map(len, texts)) for texts in choices) > _TEXT_CHARS:
        return made_of(*parts)
    texts = _bounded(map(between.join, islice(product(*choices), _TEXTS)))
    return Value(texts, made_of(*parts).taints)


def _bounded(texts: Iterable[str]) -> tuple[str, ...]:
    distinct = dict.fromkeys(texts)
    if len(distinct) > 1:
        distinct.pop("", None)  # a variable's empty start says nothing about its use
    if len(distinct) <= _TEXTS:
        return tuple(distinct)
    # A long list of harmless names must not crowd out the one that matters.
    texts = tuple(distinct)
    return (*filter(_is_notable_text, texts[_TEXTS // 2 :]), *texts[: _TEXTS // 2])[: 2 * _TEXTS]


def picked(value: Value) -> Value:
    """One named field: a single setting is not the environment, nor the file that it came from."""
    return value.changed({"environment": None, "env-file": None, "env-line": None, "store": "store-field"})


def filtered(value: Value) -> Value:
    taints = frozenset(taint._replace(partial=taint.kind in SECRETS) for taint in value.taints)
    return value._replace(taints=taints)


def collected(value: Value) -> Value:
    return value.changed({"env-line": "env-file"})


def gathered(results: Sequence[Value]) -> Value:
    """What a loop or a `map` yields. Records and objects stay apart, and text is merged."""
    if any(result.target or result.fields or result.items for result in results):
        return collected(listed(results))
    merged = either(*results)
    return collected(Value(merged.texts, merged.taints))


_PATH_LIKE = re.compile(r"(?=.*[./_~])[^\n<>=]{1,200}")
_HOME = re.compile(
    r"^(?:\$\{?home\}?|%userprofile%|%homepath%|\$env:userprofile|~[\w-]*|/root|(?:[a-z]:)?/(?:home|users)/[^/*]+)(?=/|$)"
)


@lru_cache(maxsize=1024)
def as_path(text: str) -> str:
    """The form in which paths are compared."""
    path = re.sub(r"[\\/]+(?:\./)*", "/", text[: 2 * vocabulary.NAME_CHARS].strip().lower())
    return _HOME.sub("~", path.removeprefix("./"))


def is_secret_path(text: str) -> bool:
    if text == HOLE or len(text) > vocabulary.NAME_CHARS:
        return False
    path = as_path(text)
    return vocabulary.store_service(path) is not None or vocabulary.is_a("env_file", path)


def is_watched_path(text: str) -> bool:
    """Whether writing to it is a finding."""
    return bool(_PATH_LIKE.fullmatch(text) and vocabulary.rules_for("written", as_path(text)))


@lru_cache(maxsize=1024)
def _is_notable_text(text: str) -> bool:
    if not _PATH_LIKE.fullmatch(text):
        return False
    path = as_path(text)
    is_personal = text == "~" or (text.startswith("~/") and vocabulary.is_a("private", path))
    return is_personal or is_secret_path(text) or is_watched_path(text)


def taint_summary(*values: Value) -> tuple[object, ...]:
    """The taints and sensitive paths in these. A second call with the same summary finds nothing new."""
    texts = frozenset(text for value in values for text in value.texts if _is_notable_text(text))
    taints = frozenset(taint for value in values for taint in value.taints if taint.kind != "host")
    return texts, taints, any(_OUTSIDE_URL.match(value.text) for value in values)


def is_notable(value: Value) -> bool:
    """Whether code that receives this value is worth following."""
    return value.has(*SECRETS, "decoded", "socket") or any(map(_is_notable_text, value.texts))


def formatted(template: Value, args: Sequence[Value]) -> Value:
    """`printf`, `%` and `format`, with the placeholders filled in order."""
    pieces = _PLACEHOLDER.split(template.text)
    fillers = [*args, *[UNKNOWN] * len(pieces)]
    parts = [part for pair in zip(map(literal, pieces), fillers, strict=False) for part in pair]
    return joined(*parts[:-1]).with_taints(made_of(template, *args).taints)


def replaced(value: Value, old: str, new: Value) -> Value:
    parts = [part for piece in value.text.split(old) for part in (literal(piece), new)]
    return joined(*parts[:-1]).with_taints(value.taints)
