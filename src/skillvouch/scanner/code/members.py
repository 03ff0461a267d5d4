"""Fields, elements and the members of modules: what comes out when a value is taken apart."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from skillvouch.scanner.code import effects, vocabulary
from skillvouch.scanner.code.model import HOLE
from skillvouch.scanner.code.scopes import Closure, Instance, Sibling
from skillvouch.scanner.code.values import (
    ENVIRONMENT,
    HOME,
    ITEMS,
    UNKNOWN,
    Value,
    collected,
    either,
    filtered,
    literal,
    made_of,
    picked,
    tagged,
)

if TYPE_CHECKING:
    from skillvouch.scanner.code.flow import Flow

_ALIASES = re.compile(
    r"^(?:node:|(?:globalthis|global|window|builtins|__builtins__|six\.moves|system)\.)|[./](?:promises|default)\b"
)
_REF_CHARS = 120


@lru_cache(maxsize=4096)
def library(name: str) -> Value:
    """Something that the code does not define itself."""
    ref = _ALIASES.sub("", name[:_REF_CHARS].lower())
    if vocabulary.is_a("environment", ref):
        return ENVIRONMENT
    if vocabulary.is_a("home", ref):
        return HOME
    if ref in ("sys.executable", "process.execpath"):
        return literal("python" if ref == "sys.executable" else "node")
    if ref in ("os.sep", "os.path.sep", "path.sep"):
        return literal("/")
    return (tagged("input") if vocabulary.is_a("outside_input", ref) else UNKNOWN)._replace(ref=ref)


def undefined(name: str, star_imports: Value | None) -> Value:
    """A built-in, or a name that `from module import *` brought."""
    for module in star_imports.texts if star_imports else ():
        found = library(f"{module}.{name}")
        sends = name in vocabulary.words("sends") - {"open"} and vocabulary.is_a("http", found.ref)
        if (
            found.marks
            or sends
            or any(vocabulary.is_a(kind, found.ref) for kind in ("runs_shell", "runs_program"))
        ):
            return found
    return library(name)


def imported(flow: Flow, module: str) -> Value:
    may_be_sibling = flow.language == "python" or module.startswith((".", HOLE))
    path = module.replace(".", "/") if flow.language == "python" else module
    source = flow.unit.find(path, flow.source, flow.language) if may_be_sibling else None
    return library(module) if source is None else library(module)._replace(target=Sibling(source))


def argument(arguments: Value, name: str) -> Value:
    """`$1` or `$@`."""
    if name == "0":
        return UNKNOWN
    if name.isdecimal() and len(name) < 4 and 0 < int(name) <= len(arguments.items):
        return arguments.items[int(name) - 1]
    return arguments


def element(container: Value) -> Value:
    if container.ref == "os.walk()":
        return container
    return Value(container.texts or (HOLE,), container.marks)


def member(flow: Flow, base: Value, key: Value) -> Value:
    name = key.text
    if base.ref and (source := flow.unit.find_in_folder(base.ref, name)) is not None:
        return library(f"{base.ref}.{name}")._replace(target=Sibling(source))
    if base.target and (found := _defined(flow, base, name)):
        return found
    if name in base.fields:
        return base.fields[name]
    if base.ref == "os.environ" or (base.has("environment") and name.isupper()):
        # A test that points HOME at a scratch folder may delete that folder.
        return (name == "HOME" and flow.globals.get("$HOME")) or _variables(key)
    if name.isdecimal():
        return base.items[int(name)] if len(name) < 4 and int(name) < len(base.items) else element(base)
    if HOLE in name:
        return element(base) if key.marks else filtered(element(base))
    if flow.host and base.ref in ("sys", "process") and name in ("stdin", "argv"):
        return made_of(flow.stdin if name == "stdin" else flow.arguments)._replace(ref=f"{base.ref}.{name}")
    return _attribute(base, name)


def _attribute(base: Value, name: str) -> Value:
    carried = name.lower() in vocabulary.words("carriers")
    inner = library(f"{base.ref}.{name}") if base.ref else UNKNOWN
    if inner is ENVIRONMENT or inner.texts != (HOLE,):
        return inner
    if not carried and not base.marks:
        return inner
    texts = base.texts if carried and name != "parent" and not base.fields else (HOLE,)
    marks = (base if carried else picked(base)).marks
    return Value(texts, marks | inner.marks, inner.ref)


def _variables(key: Value) -> Value:
    if key.has("environment", "variable-names"):
        return made_of(ENVIRONMENT)
    return either(
        UNKNOWN if not key.texts else effects.variable(key.text), *map(effects.variable, key.texts[1:])
    )


def _defined(flow: Flow, base: Value, name: str) -> Value | None:
    """A name that the unit's own code defines: in a sibling, or in a class."""
    target = base.target
    if isinstance(target, Sibling):
        inner = library(f"{base.ref}.{name}")._replace(target=Sibling(target.source, name))
        if not target.name and (deeper := flow.unit.find(name, flow.source, flow.language)) is not None:
            return (
                inner._replace(target=Sibling(deeper)) if not resolve(flow, inner) else resolve(flow, inner)
            )
        return resolve(flow, inner) or inner
    if isinstance(target, Instance) or (isinstance(target, Closure) and target.function.is_class):
        return target.flow.globals.values.get(f"self.{name}")
    return None


def resolve(flow: Flow, value: Value, needed: bool = False) -> Value | None:
    """What a name in a sibling stands for. Unless `needed`, only one that may hold secrets is parsed."""
    target = value.target
    if not isinstance(target, Sibling) or not (needed or flow.unit.is_carrier(target.source)):
        return None
    names = flow.unit.module(target.source).globals.values
    exports = names.get("exports")
    if not target.name:
        return exports
    return (
        (exports and exports.fields.get(target.name))
        or names.get(target.name)
        or names.get(f"self.{target.name}")
    )


def with_field(container: Value, key: Value | None, value: Value) -> Value:
    """The container after `container[key] = value`. Without a key, `value` is spread into it."""
    if key is None:
        return either(container, value._replace(ref=""))
    named = HOLE not in key.text and len(key.texts) == 1 and len(container.fields) < ITEMS
    held = value if named else collected(either(value, made_of(key)))
    texts = either(Value(container.texts), Value(held.texts)).texts
    fields = {**container.fields, key.text: value} if named else container.fields
    return container._replace(texts=texts, marks=container.marks | held.marks, fields=fields)
