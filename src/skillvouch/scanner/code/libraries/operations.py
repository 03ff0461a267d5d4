"""Library calls that only compute: building paths and strings, decoding, and filling containers."""

import re
from collections.abc import Callable
from typing import NamedTuple

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.taint import members, tables, templates, values
from skillvouch.scanner.code.taint.classes import Class
from skillvouch.scanner.code.taint.flow import Closure, Flow
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, joined, literal, made_of

_ENCODING = re.compile(r"(?i)base-?64(?:url)?|hex|rot[_-]?13|zlib")


class LibraryCall(NamedTuple):
    flow: Flow
    ref: str
    name: str
    """The last part of the callee's name, in lower case."""
    receiver: Value
    args: list[Value]
    kwargs: dict[str, Value]
    node: ir.Call

    @property
    def first(self) -> Value:
        return self.args[0] if self.args else next(iter(self.kwargs.values()), EMPTY)

    @property
    def subject(self) -> Value:
        """What is worked on: the receiver of a method, or the first argument of a module's function."""
        ref, taints, text = self.receiver.ref, self.receiver.taints, self.receiver.text
        is_module = self.receiver is EMPTY or (ref and "()" not in ref and not taints and text == HOLE)
        return self.first if is_module else self.receiver

    @property
    def everything(self) -> Value:
        used = (value for key, value in self.kwargs.items() if key not in vocabulary.words("unsent"))
        return made_of(self.receiver, *self.args, *used)

    def option(self, name: str) -> Value:
        """A keyword argument, or the same field of an options object."""
        fields = (arg.fields[name] for arg in self.args if name in arg.fields)
        return self.kwargs.get(name) or next(fields, EMPTY)

    def change_receiver(self, value: Value) -> None:
        if isinstance(self.node.callee, ir.Member):
            self.flow.update(self.node.callee.base, value)


def perform(call: LibraryCall) -> Value:
    name = call.name
    if vocabulary.pattern("builds_path").search(call.ref):
        parts = [part for arg in call.args for part in arg.items or (arg,)]
        return joined(*parts, between="/") if parts else UNKNOWN
    if name == "chr" and re.fullmatch(r"\d\d?", call.first.text) and not chr(int(call.first.text)).isalnum():
        return literal(chr(int(call.first.text)))  # a quote or a line break, which hides nothing
    if _decodes(call):
        return templates.decoded(call.first if call.args else UNKNOWN).with_taints(call.everything.taints)
    if vocabulary.is_a("parses", call.ref) and call.first.text not in ("", HOLE):
        return tables.parsed(call.first, call.flow.unit.budget)
    if call.ref == ir.ESCAPED:
        return call.first.also("decoded")
    if (handler := _HANDLERS.get(name)) and (result := handler(call)):
        return result
    return _wrapped(call) or _passed_through(call)


def _wrapped(call: LibraryCall) -> Value | None:
    """Constructors whose result is used like what they are given."""
    if f"{call.ref}()" == members.RECORD:
        return values.listed((*call.args, *call.kwargs.values()))._replace(ref=members.RECORD)
    if call.ref == "functools.partial" or (call.ref == "map" and len(call.args) == 1):
        return call.first.with_taints(call.everything.taints)
    return None


def _passed_through(call: LibraryCall) -> Value:
    name = call.name
    if name in vocabulary.words("carries_nothing") or call.ref == "jwt.encode":
        return UNKNOWN
    if name in vocabulary.words("keeps_text"):
        subject = call.subject
        kept = subject._replace(ref="") if subject.ref == "os.environ" else subject
        if name == "concat":
            kept = (
                joined(kept, *call.args)
                if kept.texts and not kept.items
                else values.listed(item for part in (kept, *call.args) for item in part.items or (part,))
            )
        return kept.with_taints(call.everything.taints) if kept.texts else call.everything
    known = members.library(f"{call.ref}()") if call.ref else UNKNOWN
    given = call.everything
    if given.taints and vocabulary.is_a("takes_settings", name):
        given = given.without("environment")
    return known.with_taints(given.taints) if given.taints else known


def is_built_in(method: str) -> bool:
    """Whether strings, containers or files have a method of this name."""
    return method in _HANDLERS or any(method in vocabulary.words(kind) for kind in ("keeps_text", "reads"))


def _decodes(call: LibraryCall) -> bool:
    if call.name in vocabulary.words("decodes") or call.first.ref in ("chr", "string.fromcharcode"):
        return True
    if call.name in ("from", "buffer", "decode") and call.args and _ENCODING.fullmatch(call.args[-1].text):
        return True
    if call.ref in ("bytes", "bytearray", "buffer.from"):
        return len(call.first.items) > 3 and all(text.isalnum() for text in call.first.texts)
    is_literal = len(call.subject.texts) == 1 and call.subject.text not in ("", HOLE)
    unpacks = call.name in vocabulary.words("unpacks") or call.ref == "marshal.loads"
    is_data = call.subject.items or call.subject.has("downloaded", "input")
    return unpacks and (is_literal or call.name == "decompress") and not is_data


def _get(call: LibraryCall) -> Value | None:
    owner = values.ENVIRONMENT if call.name.startswith("getenv") else call.receiver
    if not call.args:
        return None
    found = members.member(call.flow, owner, call.first)
    is_exact = call.first.taints or not owner.taints or owner.fields or owner.ref == "os.environ"
    return either(found if is_exact else values.picked(found), *call.args[1:])


def _login_for(call: LibraryCall) -> Value:
    """One host's entry in `.netrc`. Going through its hosts yields the whole file."""
    if call.first.has("store", "store-field"):
        return made_of(call.receiver).changed({"store-field": "store"})
    owner = call.first.text.lower() if len(call.first.texts) == 1 and HOLE not in call.first.text else ""
    return UNKNOWN.with_taints(taint._replace(owner=owner) for taint in values.picked(call.receiver).taints)


def _special_folder(call: LibraryCall) -> Value:
    name = (call.first.ref or call.first.text).lower().rpartition(".")[2]
    return literal(vocabulary.section("special_folders").get(name, HOLE))


def _join(call: LibraryCall) -> Value:
    if call.name == "joinpath":
        return joined(call.receiver, *call.args, between="/")
    is_python = call.flow.language == "python"
    parts, glue = (call.first, call.receiver) if is_python else (call.receiver, call.first)
    if parts.items:
        return joined(*parts.items, between=glue.text)
    if glue.text == "\n" and parts.texts:
        return values.collected(Value(parts.texts, call.everything.taints))
    if len(call.args) > 1 and call.receiver.text == HOLE:
        return joined(*call.args, between="/")
    return values.collected(call.everything)


def _format(call: LibraryCall) -> Value | None:
    if call.receiver.text == HOLE:
        return None
    named = (value if key else values.picked(value) for key, value in call.kwargs.items())
    return values.formatted(call.receiver, [*call.args, *named])


def _replace(call: LibraryCall) -> Value | None:
    if len(call.args) < 2 or not call.first.text:
        return None
    old, new = call.first.text, call.args[1]
    # A pattern may match where its text does not occur, and then what it puts in could be anywhere.
    unseen = [joined(UNKNOWN, new)] if new.text.strip() else []
    results = (
        values.replaced(literal(text), old, new)
        if old in text and old != HOLE
        else either(literal(text), *unseen)
        for text in call.receiver.texts
    )
    return either(*results, EMPTY._replace()).with_taints(call.everything.taints)


def _split(call: LibraryCall) -> Value:
    subject = call.subject
    separator = call.first.text if subject is call.receiver else ""
    if "=" in separator:
        return made_of(subject).changed({"env-file": "env-line", "store": "store-field"})
    is_literal = len(subject.texts) == 1 and subject.text != HOLE
    if is_literal and (separator or not call.args or subject is call.first):
        words = subject.text.split(separator or None)
        return values.listed(Value((word.strip("'\""),), subject.taints) for word in words)
    return Value(subject.texts, subject.taints)


def _search(call: LibraryCall) -> Value:
    """A regular expression that takes one value out of a file."""
    patterns = [part.text for part in (call.first, call.receiver) if not part.has(*values.SECRETS)]
    if any(re.search(r"\w{3}(?:\\s\*| )?[=:]", text) for text in patterns):
        return values.picked(call.everything)
    return call.everything.changed({"env-file": "env-line"} if any("=" in text for text in patterns) else {})


def _keys(call: LibraryCall) -> Value:
    return call.everything.changed({"environment": "variable-names", "env-file": None})


def _entries(call: LibraryCall) -> Value | None:
    """A table is gone through one row at a time, so that names and values stay apart."""
    table = call.subject
    if not table.fields or table.ref == "os.environ" or table.taints - made_of(*table.fields.values()).taints:
        return None
    rows = table.fields.items()
    if not set(table.texts) <= {text for _, field in rows for text in field.texts}:
        return None
    return values.listed(
        field if call.name == "values" else values.listed((literal(key), field)) for key, field in rows
    )


def _enumerator(call: LibraryCall) -> Value:
    """PowerShell goes through a table as records of a name and a value."""
    rows = (field._replace(fields={"value": field}) for field in call.receiver.fields.values())
    return values.listed(rows) if call.receiver.fields else call.receiver


def _option(call: LibraryCall) -> Value:
    """A command-line option has its default unless the caller says otherwise."""
    if (default := call.kwargs.get("default")) and call.args:
        name = call.args[-1].text.lstrip("-").replace("-", "_")
        fields = {**call.receiver.fields, name: either(default, values.tainted("input"))}
        call.change_receiver(call.receiver._replace(fields=fields))
    return UNKNOWN


def _parsed_options(call: LibraryCall) -> Value:
    return values.tainted("input")._replace(fields=call.receiver.fields)


def _with_name(call: LibraryCall) -> Value:
    return joined(UNKNOWN, call.first, between="/")


def _field(call: LibraryCall) -> Value | None:
    """The default of a dataclass's field."""
    if call.option("default_factory").ref in ("dict", "list", "set"):
        return EMPTY._replace()
    factory = call.option("default_factory").target
    return factory([]) if isinstance(factory, Closure) else call.kwargs.get("default")


def _add(call: LibraryCall) -> Value | None:
    """A method that puts its arguments into its receiver."""
    receiver = call.receiver
    if call.ref == "object.assign" and isinstance(call.first.target, Class):
        for key, field in either(*call.args[1:]).fields.items():
            call.first.target.set(key, field)
        return call.first
    if call.ref == "object.assign" and call.args:
        merged = either(*call.args)._replace(ref="")
        call.flow.update(call.node.args[0], merged)
        return merged
    if receiver.ref == "os.environ" or call.subject is not receiver:
        return None
    added = values.collected(call.everything)
    if call.name in ("append", "push", "extend") and (receiver.items or not receiver.texts):
        new = [item for arg in call.args for item in (arg.items if call.name == "extend" else ()) or (arg,)]
        call.change_receiver(values.listed((*receiver.items, *new)).with_taints(added.taints))
    elif call.name in ("set", "setdefault") and len(call.args) == 2:
        call.change_receiver(members.with_field(receiver, call.args[0], call.args[1]))
    else:
        call.change_receiver(either(receiver, *map(members.element, call.args)).with_taints(added.taints))
    return added


def _mapping(call: LibraryCall) -> Value:
    mapping = values.collected(either(*call.args)._replace(ref="")) if call.args else EMPTY
    for key, value in call.kwargs.items():
        mapping = members.with_field(mapping, literal(key) if key else None, value)
    return mapping._replace()


def _quote(call: LibraryCall) -> Value:
    return Value(call.first.texts if "shlex" in call.ref else (HOLE,), call.everything.taints).without(
        "input"
    )


def _print(call: LibraryCall) -> Value | None:
    if call.ref not in vocabulary.words("prints"):
        return _add(call) if call.name == "write" else None
    call.flow.printed.append(either(*call.args))
    return UNKNOWN


_HANDLERS: dict[str, Callable[[LibraryCall], Value | None]] = vocabulary.handlers("operations", globals())
