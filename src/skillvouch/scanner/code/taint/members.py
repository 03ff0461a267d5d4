"""Evaluating `a.b` and `a[b]`: fields, elements and the members of modules."""

import re
from collections.abc import Sequence
from functools import lru_cache

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.taint import effects, tables, values
from skillvouch.scanner.code.taint.classes import Class, Super, enclosing
from skillvouch.scanner.code.taint.flow import Flow, Sibling
from skillvouch.scanner.code.taint.values import UNKNOWN, Value, either, literal, made_of

_ALIASES = re.compile(
    r"^(?:node:|(?:globalthis|global|window|builtins|__builtins__|six\.moves|system)\.)|[./](?:promises|default)\b"
)
# A named tuple, any field of which may be any of its items.
RECORD = "collections.namedtuple()()"
_REF_CHARS = 120
_UNROLLED = 24


@lru_cache(maxsize=4096)
def library(name: str) -> Value:
    """Something that the code does not define itself."""
    ref = _ALIASES.sub("", name[:_REF_CHARS].lower())
    if vocabulary.is_a("environment", ref):
        return values.ENVIRONMENT
    if vocabulary.is_a("home", ref):
        return values.HOME
    if ref in ("sys.executable", "process.execpath"):
        return literal("python" if ref == "sys.executable" else "node")
    if ref in ("os.sep", "os.path.sep", "path.sep"):
        return literal("/")
    return (values.tainted("input") if vocabulary.is_a("outside_input", ref) else UNKNOWN)._replace(ref=ref)


def undefined(name: str, star_imports: Value | None) -> Value:
    """A built-in, or a name that `from module import *` brought."""
    for module in star_imports.texts if star_imports else ():
        found = library(f"{module}.{name}")
        sends = name in vocabulary.words("sends") - {"open"} and vocabulary.is_a("http", found.ref)
        runs = vocabulary.is_a("runs_shell", found.ref) or vocabulary.is_a("runs_program", found.ref)
        if found.taints or sends or runs:
            return found
    return library(name)


def imported(flow: Flow, module: str) -> Value:
    if module.endswith(".json") and (shipped := flow.unit.data_file(module.lower())):
        return tables.parsed(shipped, flow.unit.budget)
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
    if isinstance(container.target, Class) and container.target.library.startswith("enum."):
        return either(UNKNOWN, *(one for one in container.target.members.values() if not one.target))
    parts = container.items or tuple(container.fields.values())
    inner = either(*parts[:_UNROLLED]) if any(part.fields or part.target for part in parts) else UNKNOWN
    return Value(container.texts or (HOLE,), container.taints, fields=inner.fields, target=inner.target)


def elements(container: Value) -> Sequence[Value]:
    """What a loop goes through: records and objects one at a time, and anything else all at once."""
    apart = any(item.items or item.fields or item.target for item in container.items)
    if apart and len(container.items) <= _UNROLLED and container.ref != "os.walk()":
        # What reached the list by another way may be in any element.
        stray = container.taints - made_of(*container.items).taints
        return [item.with_taints(stray) for item in container.items]
    return (element(container),)


def of_class(owner: Class, name: str, inherited_by: Class | None = None) -> Value:
    if name == "__dict__":
        return UNKNOWN.with_taints(owner.secrets)
    return owner.get(name, inherited_by) or library(f"{owner.library or 'self'}().{name}")


def member(flow: Flow, base: Value, key: Value) -> Value:
    name = key.text
    if base.ref and (source := flow.unit.find_in_folder(base.ref, name)) is not None:
        return library(f"{base.ref}.{name}")._replace(target=Sibling(source))
    if base.target and (found := _defined(flow, base, name)):
        return found
    if base.ref == RECORD:
        return element(base)
    if name in base.fields:
        return base.fields[name]
    if base.ref == "os.environ" or (base.has("environment") and name.isupper()):
        # A test that points HOME at a scratch folder may delete that folder.
        return (name == "HOME" and flow.globals.get("$HOME")) or _variables(key)
    if name.isdecimal():
        return base.items[int(name)] if len(name) < 4 and int(name) < len(base.items) else element(base)
    if HOLE in name:
        return element(base) if key.taints else values.filtered(element(base))
    if flow.host and base.ref in ("sys", "process") and name in ("stdin", "argv"):
        return made_of(flow.stdin if name == "stdin" else flow.arguments)._replace(ref=f"{base.ref}.{name}")
    return _attribute(base, name)


def _attribute(base: Value, name: str) -> Value:
    carried = name.lower() in vocabulary.words("carriers")
    inner = library(f"{base.ref}.{name}") if base.ref else UNKNOWN
    if inner is values.ENVIRONMENT or inner.texts != (HOLE,):
        return inner
    if not carried and not base.taints:
        return inner
    texts = base.texts if carried and name != "parent" and not base.fields else (HOLE,)
    taints = (base if carried else values.picked(base)).taints
    return Value(texts, taints | inner.taints, inner.ref)


def _variables(key: Value) -> Value:
    if key.has("environment", "variable-names"):
        return made_of(values.ENVIRONMENT)
    return either(*map(effects.variable, key.texts)) if key.texts else UNKNOWN


def _defined(flow: Flow, base: Value, name: str) -> Value | None:
    """A name that the unit's own code defines: in a sibling, or in a class."""
    target = base.target
    if isinstance(target, Sibling):
        if target.name and (owner := resolve(flow, base, True)) and not isinstance(owner.target, Sibling):
            return member(flow, owner, literal(name))
        inner = library(f"{base.ref}.{name}")._replace(target=Sibling(target.source, name))
        if not target.name and (deeper := flow.unit.find(name, flow.source, flow.language)) is not None:
            return resolve(flow, inner) or inner._replace(target=Sibling(deeper))
        return resolve(flow, inner) or inner
    if isinstance(target, Super):
        return of_class(enclosing(flow.scope) or target.of, name, target.of)
    if isinstance(target, Class) and (target.library or name == "__dict__"):
        return target.get(name) or of_class(target, name).with_taints(base.taints)
    return target.get(name) if isinstance(target, Class) else None


def resolve(flow: Flow, value: Value, needed: bool = False) -> Value | None:
    """What a name in a sibling stands for. Unless `needed`, only one that may hold secrets is parsed."""
    target = value.target
    if not isinstance(target, Sibling) or not (needed or flow.unit.may_export_secrets(target.source)):
        return None
    names = flow.unit.module(target.source).globals.values
    exports = names.get("exports")
    if not target.name:
        return exports
    exported = exports and exports.fields.get(target.name)
    if exports and isinstance(exports.target, Class):
        exported = exported or exports.target.get(target.name)
    return exported or names.get(target.name) or names.get(f"self.{target.name}")


def with_field(container: Value, key: Value | None, value: Value) -> Value:
    """The container after `container[key] = value`. Without a key, `value` is spread into it."""
    if key is None:
        return either(container, value._replace(ref=""))
    named = HOLE not in key.text and len(key.texts) == 1 and len(container.fields) < values.ITEMS
    held = value if named else values.collected(either(value, made_of(key)))
    texts = either(Value(container.texts), Value(held.texts)).texts
    fields = {**container.fields, key.text: value} if named else container.fields
    return container._replace(texts=texts, taints=container.taints | held.taints, fields=fields)
