"""YAML frontmatter, read within bounds and with the place of every value."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from skillvouch.base import limits
from skillvouch.base.text import decode

YamlValue = str | list["YamlValue"] | dict[str, "YamlValue"]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_OPENING = re.compile(r"---[ \t]*(?:\r\n|\r|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])---[ \t]*(?:\r\n|\r|\n|\Z)")
_LOOSE_FIELD = re.compile(r"^([A-Za-z][\w-]*):(.*(?:\n[ \t-].*)*)", re.MULTILINE)


class Scalar(NamedTuple):
    """A key or value after YAML decoding. `start` and `end` are offsets into the file's text."""

    keys: tuple[str, ...]
    """The mapping keys that lead to it."""
    value: str
    start: int
    end: int


class Frontmatter(NamedTuple):
    """Every scalar is a string, as written: `yes` and `1.0` are for the reader to interpret."""

    fields: dict[str, YamlValue]
    """Empty when strict YAML rejects the text: such a file declares nothing."""
    loose: dict[str, YamlValue]
    """What a lenient agent makes of it. The same as `fields` when the YAML is valid."""
    scalars: tuple[Scalar, ...] = ()
    start: int = 0
    end: int = 0
    body: int = 0
    """The YAML is `text[start:end]` and the body is `text[body:]`. All are 0 with no frontmatter."""
    error: str = ""
    error_line: int = 1
    over_limit: bool = False

    @property
    def present(self) -> bool:
        return self.body > 0

    def text(self, key: str) -> str:
        """A field as an agent would show it, or "" when it is absent or not text."""
        value = self.loose.get(key)
        return value.strip() if isinstance(value, str) else ""


class _OverLimit(Exception):
    pass


@lru_cache(maxsize=2)
def frontmatter_of(data: bytes) -> Frontmatter:
    """Parse a file's frontmatter once, however many judges ask. Offsets are into `decode(data)`."""
    return parse_frontmatter(decode(data))


def parse_frontmatter(text: str) -> Frontmatter:
    opening = _OPENING.match(text)
    if not opening:
        late = _OPENING.match(text[:4096].lstrip())
        return Frontmatter({}, {}, error="the opening `---` is not on the first line" if late else "")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        return Frontmatter({}, {}, error="the closing `---` is missing")
    return _parse(text[: closing.end()], opening.end(), closing.start())


@lru_cache(maxsize=1)
def _parse(text: str, start: int, end: int) -> Frontmatter:
    """`text` ends with the frontmatter, so a file and its head share one parse."""
    located = Frontmatter({}, {}, (), start, end, len(text))
    builder = _Builder(start)
    try:
        fields = builder.build(text[start:end])
    except _OverLimit as limit:
        return located._replace(error=str(limit), over_limit=True)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", None) or str(error)
        return located._replace(
            loose=_loose_fields(text[start:end]),
            scalars=tuple(builder.scalars),
            error=str(cause),
            error_line=mark.line + 2 if mark else 1,
            # Newer libyaml has a depth limit of its own, and looks far enough ahead to meet it first.
            over_limit="nesting depth" in str(cause),
        )
    return located._replace(fields=fields, loose=fields, scalars=tuple(builder.scalars))


def _loose_fields(source: str) -> dict[str, YamlValue]:
    """Agents load a file that strict YAML rejects, so read each top-level field on its own."""
    fields: dict[str, YamlValue] = {}
    for field in _LOOSE_FIELD.finditer(source.replace("\r\n", "\n").replace("\r", "\n")):
        try:
            fields.update(_Builder(0).build(field[0]))
        except (yaml.YAMLError, ValueError, _OverLimit):
            fields[field[1]] = " ".join(field[2].split())
    return fields


class _Builder:
    """Builds values from parser events, since PyYAML's own composer bounds neither depth nor aliases."""

    def __init__(self, offset: int) -> None:
        self.scalars: list[Scalar] = []
        self._offset = offset
        self._anchors: dict[str, tuple[YamlValue, int, list[Scalar]]] = {}
        self._aliases = 0
        self._nodes = 0

    def build(self, source: str) -> dict[str, YamlValue]:
        if len(source) > limits.FRONTMATTER_CHARS:
            raise _OverLimit(f"it has more than {limits.FRONTMATTER_CHARS:,} characters")
        self._events = yaml.parse(source, Loader=_LOADER)
        documents = [
            self._value(next(self._events), (), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        if not documents:
            return {}
        if len(documents) > 1 or not isinstance(documents[0], dict):
            raise ValueError("it is not one mapping of `key: value` lines")
        return documents[0]

    def _value(self, event: Any, keys: tuple[str, ...], depth: int) -> YamlValue:
        if depth > limits.YAML_DEPTH:
            raise _OverLimit(f"it nests more than {limits.YAML_DEPTH} levels deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), keys)
        nodes_before, scalars_before = self._nodes, len(self.scalars)
        self._count(1)
        value: YamlValue
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            start, end = (self._offset + getattr(m, "index", 0) for m in (event.start_mark, event.end_mark))
            self.scalars.append(Scalar(keys, event.value, start, end))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, keys, depth + 1))
        else:
            value = self._mapping(keys, depth + 1)
        if event.anchor:
            inner = [s._replace(keys=s.keys[len(keys) :]) for s in self.scalars[scalars_before:]]
            self._anchors[event.anchor] = (value, self._nodes - nodes_before, inner)
        return value

    def _mapping(self, keys: tuple[str, ...], depth: int) -> dict[str, YamlValue]:
        mapping: dict[str, YamlValue] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = str(self._value(event, keys, depth))
            if key != "<<":
                mapping[key] = self._value(next(self._events), (*keys, key), depth)
                continue
            merged = self._value(next(self._events), keys, depth)
            for other in merged if isinstance(merged, list) else [merged]:
                if isinstance(other, dict):
                    mapping = other | mapping
        return mapping

    def _alias(self, anchor: str, keys: tuple[str, ...]) -> YamlValue:
        self._aliases += 1
        if self._aliases > limits.YAML_ALIASES:
            raise _OverLimit(f"it has more than {limits.YAML_ALIASES} aliases")
        if anchor not in self._anchors:
            raise ValueError("a value starts with `*` but names no anchor")
        value, nodes, scalars = self._anchors[anchor]
        self._count(nodes)
        # An alias can carry a command under `hooks:`, so its scalars are listed again at this place.
        self.scalars += [scalar._replace(keys=keys + scalar.keys) for scalar in scalars]
        return value

    def _count(self, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > limits.YAML_NODES:
            raise _OverLimit(f"it expands to more than {limits.YAML_NODES:,} values")
