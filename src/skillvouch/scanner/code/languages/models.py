"""A language's library, modelled by calls that the analysis already knows.

In `patterns/code/LANGUAGE.toml`, each key of [functions], [methods] and [constants] is a model in Python's
syntax, and its value lists the names that it stands for. `name/2` is the name when it has two arguments,
and `name=` is an assignment to that member. A model is never run: it is turned into ir.py's nodes.

    a b c d e, *args    the arguments                 x or y     either value
    it                  the receiver of a method      (x, y)     x for its effects, then y
    _name               a variable                    x + y      concatenation

The methods of `_Use` that are listed in `_BUILT_IN` can be called too. Any other name is the vocabulary's.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import OPAQUE, Block, Name, Node, Span, Text
from skillvouch.scanner.lazy_regex import lazy_regex

_BUILT_IN = frozenset({"check", "connect", "format", "include", "put", "run"})
_HEADER = lazy_regex(r"(?i)authorization|x-[\w-]+|[\w-]+-(?:token|key)|cookie|headers?")
_PLACEHOLDER = lazy_regex(r"%[-+#\d.]*[a-zA-Z]")
_SHELL_ON_DESCRIPTOR = lazy_regex(r"sh(?: -i\b|\b[ \w-]{0,20}<&)")
_LAST_SOCKET = Name("last socket")
_HEADERS = Text("headers")


@cache
def _models(language: str, section: str) -> dict[str, str]:
    listed = vocabulary.table(language).get(section, {})
    return {name: model for model, names in listed.items() for name in names.split()}


@cache
def _parsed(model: str) -> ast.expr:
    return ast.parse(model, mode="eval").body


def has_function(language: str, name: str) -> bool:
    return name in _models(language, "functions")


class ListedKeywords(Mapping[str, Sequence[str]]):
    """The [keywords] of a language's file, which is not read until they are needed."""

    def __init__(self, language: str) -> None:
        self._language = language

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        return dict(vocabulary.table(self._language)["keywords"])

    def __getitem__(self, group: str) -> Sequence[str]:
        return self._groups[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)


class Library:
    """Each method gives None for a name that has no model."""

    def __init__(self, language: str, text: str) -> None:
        self._language = language
        # `sh -i <&3` names a socket by a number that appears nowhere else.
        self.shares_descriptors = bool(_SHELL_ON_DESCRIPTOR.search(text))

    def function(self, name: str, args: Sequence[Node], span: Span) -> Node | None:
        return self._use("functions", name, OPAQUE, args, span)

    def method(self, receiver: Node, name: str, args: Sequence[Node], span: Span) -> Node | None:
        return self._use("methods", name, receiver, args, span)

    def constant(self, name: str, span: Span) -> Node | None:
        return self._use("constants", name, OPAQUE, (), span)

    def command(self, line: Node, span: Span) -> Node:
        """Backticks."""
        return _Use(self, OPAQUE, (), span).run(line)

    def assign(self, target: Node, value: Node, local: bool, span: Span) -> Node:
        if isinstance(target, ir.Member) and isinstance(target.key, Text):
            if setter := self.method(target.base, f"{target.key.text}=", (value,), span):
                return setter
            if _HEADER.fullmatch(target.key.text):
                target = ir.Member(target.base, _HEADERS)
                value = ir.Either((value, target))
        return ir.Assign(target, value, local, span)

    def fields(self, pairs: Iterable[tuple[Node | None, Node]]) -> Node:
        """A mapping, with the names that the vocabulary has for options, and its HTTP headers together."""
        options = _models(self._language, "options")
        kept: list[tuple[Node | None, Node]] = []
        headers = []
        for key, value in pairs:
            kept.append((key, value))
            if isinstance(key, Text) and _HEADER.fullmatch(key.text):
                headers.append(kept.pop()[1])
            elif isinstance(key, Text) and key.text in options:
                kept[-1] = Text(options[key.text]), value
        return ir.Fields((*kept, (_HEADERS, ir.Either(tuple(headers)))) if headers else tuple(kept))

    def key(self, key: Node) -> Node:
        """The name under which `fields` keeps a key."""
        if not isinstance(key, Text):
            return key
        renamed = _models(self._language, "options").get(key.text, key.text)
        return _HEADERS if _HEADER.fullmatch(key.text) else Text(renamed)

    def _use(self, section: str, name: str, receiver: Node, args: Sequence[Node], span: Span) -> Node | None:
        models = _models(self._language, section)
        model = models.get(f"{name}/{len(args)}") or models.get(name)
        return _Use(self, receiver, args, span).whole(_parsed(model)) if model else None


class _Use:
    """One model, filled in with the arguments of one call."""

    def __init__(self, library: Library, receiver: Node, args: Sequence[Node], span: Span) -> None:
        self._library, self._args, self._span = library, args, span
        self._given = {"it": receiver} | dict(zip("abcde", [*args, *[OPAQUE] * 5], strict=False))
        self._unused = {id(node): node for node in (receiver, *args) if not isinstance(node, Text | Name)}
        self._unused.pop(id(OPAQUE), None)

    def whole(self, model: ast.expr) -> Node:
        node = self._node(model)
        # An argument that the model ignores may still hold a call that matters.
        return Block((*self._unused.values(), node)) if self._unused else node

    def _taken(self, node: Node) -> Node:
        self._unused.pop(id(node), None)
        return node

    def _all(self, models: Iterable[ast.expr]) -> tuple[Node, ...]:
        nodes: list[Node] = []
        for model in models:
            match model:
                case ast.Starred(ast.Subscript(slice=ast.Slice(ast.Constant(int(first))))):
                    nodes += map(self._taken, self._args[first:])
                case ast.Starred():
                    nodes += map(self._taken, self._args)
                case _:
                    nodes.append(self._node(model))
        return tuple(nodes)

    def _node(self, model: ast.expr) -> Node:
        match model:
            case ast.Constant(value):
                return OPAQUE if value is None else Text(str(value))
            case ast.Name(name) if name in self._given:
                return self._taken(self._given[name])
            case ast.Name(name):
                return Name(name) if name.startswith("_") else ir.Import(name)
            case ast.Attribute(base, name):
                owner = self._node(base)
                is_module = isinstance(owner, ir.Import) and owner not in self._given.values()
                return ir.Import(ast.unparse(model)) if is_module else ir.Member(owner, Text(name))
            case ast.Subscript(base, key):
                return ir.Member(self._node(base), self._node(key))
            case ast.Call(ast.Name(name), args) if name in _BUILT_IN:
                built: Node = getattr(self, name)(*self._all(args))
                return built
            case ast.Call(callee, args, keywords):
                named = tuple((keyword.arg or "", self._node(keyword.value)) for keyword in keywords)
                return ir.Call(self._node(callee), self._all(args), self._span, named)
            case ast.BinOp(left, _, right):
                return ir.join(self._all((left, right)))
        return self._collection(model)

    def _collection(self, model: ast.expr) -> Node:
        match model:
            case ast.BoolOp(_, options):
                return ir.Either(self._all(options))
            case ast.List(items):
                return ir.Items(self._all(items))
            case ast.Tuple(steps):
                return Block(self._all(steps))
            case ast.Dict(keys, values):
                pairs = zip(keys, self._all(values), strict=True)
                return ir.Fields(tuple((self._node(key) if key else None, value) for key, value in pairs))
        raise ValueError(f"a library model cannot hold {ast.unparse(model)}")

    def check(self, *parts: Node) -> Node:
        """A test that picks something out."""
        return ir.Test(parts)

    def put(self, target: Node, value: Node) -> Node:
        return ir.Assign(target, value, span=self._span)

    def include(self, path: Node) -> Node:
        """Run a file, and take over the names that it defines."""
        return ir.Command((Text("source"), path), self._span)

    def connect(self, *address: Node) -> Node:
        return self.put(_LAST_SOCKET, ir.Call(ir.Import("socket.create_connection"), address, self._span))

    def format(self, template: Node = OPAQUE, *fillers: Node) -> Node:
        if not isinstance(template, Text):
            return ir.method(template, "format", fillers, self._span)
        first, *pieces = _PLACEHOLDER.split(template.text)
        padded = [*fillers, *[OPAQUE] * (len(pieces) - len(fillers))]
        filled = (part for pair in zip(padded, map(Text, pieces), strict=False) for part in pair)
        return ir.join((Text(first), *filled, *fillers[len(pieces) :]))

    def run(self, *args: Node) -> Node:
        """One string goes to a shell, and several are a program with its arguments."""
        words = [arg for arg in args if not isinstance(arg, ir.Fields)]
        is_line = len(words) == 1 and not isinstance(words[0], ir.Items)
        call = ir.Call(ir.Import("os.system" if is_line else "subprocess.run"), args, self._span)
        is_other = all(
            isinstance(word, Text) and not _SHELL_ON_DESCRIPTOR.search(word.text) for word in words
        )
        if is_other or not self._library.shares_descriptors:
            return call
        shell = ir.Call(ir.Import("subprocess.run"), (Text("sh"),), self._span, (("stdin", _LAST_SOCKET),))
        return Block((shell, call))


def negated(test: Node) -> Node:
    is_negation = isinstance(test, ir.Test) and test.negated and len(test.parts) == 1
    return test.parts[0] if isinstance(test, ir.Test) and is_negation else ir.Test((test,), negated=True)


def operation(operator: str, parts: Sequence[Node], span: Span) -> Node:
    """What the operators that most languages share do. `+` stands for concatenation."""
    if operator == "+":
        return ir.join(parts)
    if operator in ("==", "===", "=~", "eq", "%in%"):
        return ir.Test(tuple(parts))
    if operator in ("!=", "!==", "!~", "ne"):
        return negated(ir.Test(tuple(parts)))
    if operator in ("<", ">", "<=", ">=", "<=>", "instanceof"):
        return ir.Test(tuple(parts), negated=True)
    if operator in ("&&", "||", "??", "//", "and", "or"):
        return ir.Either(tuple(parts), operator in ("&&", "and"))
    return ir.method(parts[0], "xor" if operator == "^" else "operator", tuple(parts[1:]), span)
