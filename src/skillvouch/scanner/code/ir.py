"""The intermediate representation that every language is lowered to. It keeps only what moves data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

Span: TypeAlias = tuple[int, int]

# Stands for text that is not known until the code runs. It is a word in every language,
# so a command that was assembled from pieces can still be parsed.
HOLE = "__hole__"


# The function that a literal is passed through when it is spelt in escapes for no reason but to hide it.
ESCAPED = "escaped-literal"


class Text(NamedTuple):
    text: str


class Name(NamedTuple):
    name: str


class Import(NamedTuple):
    module: str


class Member(NamedTuple):
    """Both `base.key` and `base[key]`."""

    base: Node
    key: Node


class Call(NamedTuple):
    callee: Node
    args: tuple[Node, ...]
    span: Span
    kwargs: tuple[tuple[str, Node], ...] = ()


class Join(NamedTuple):
    parts: tuple[Node, ...]


class Either(NamedTuple):
    options: tuple[Node, ...]
    is_and: bool = False
    """As a condition, it needs every option to hold."""


class Items(NamedTuple):
    items: tuple[Node, ...]


class Fields(NamedTuple):
    """A mapping. A spread has no key."""

    pairs: tuple[tuple[Node | None, Node], ...]


class Test(NamedTuple):
    """Evaluated for its effects: the answer carries none of the data.

    It is `negated` unless it picks something out, as `==` and `in` do.
    """

    parts: tuple[Node, ...]
    negated: bool = False


class Assign(NamedTuple):
    target: Node
    value: Node
    local: bool = False
    span: Span | None = None


class Function(NamedTuple):
    """The body is lowered on demand: most functions of a large file are never followed.

    A class is a function too. Its body assigns each member to `Name("self.member")`, and its parameters are
    the fields that it takes without a constructor. In methods, `self` and `super` are names like any other.
    """

    name: str
    params: tuple[Node, ...]
    body: Callable[[], Node]
    span: Span
    is_class: bool = False
    bases: tuple[Node, ...] = ()
    is_getter: bool = False
    """It is called by naming it."""


class Return(NamedTuple):
    value: Node


class Block(NamedTuple):
    statements: tuple[Node, ...]


class Branch(NamedTuple):
    test: Node
    then: Node
    otherwise: Node


class Each(NamedTuple):
    target: Node
    iterable: Node
    body: Node


class Command(NamedTuple):
    words: tuple[Node, ...]
    span: Span


class Pipeline(NamedTuple):
    stages: tuple[Node, ...]
    span: Span


class Subshell(NamedTuple):
    body: Node


class Redirected(NamedTuple):
    """Each redirect is an operator with its descriptor (`2>`, `<`, `<<`) and a target or a text."""

    body: Node
    redirects: tuple[tuple[str, Node], ...]
    span: Span


Node: TypeAlias = (
    Text | Name | Import | Member | Call | Join | Either | Items | Fields | Test | Assign | Function
    | Return | Block | Branch | Each | Command | Pipeline | Subshell | Redirected
)  # fmt: skip

NOTHING = Block(())
OPAQUE = Test(())
SLASH = Text("/")
CONTINUE = Return(NOTHING)


def join(parts: Iterable[Node]) -> Node:
    """Concatenation, with neighbouring literals merged."""
    merged: list[Node] = []
    literal: list[str] = []
    for part in parts:
        if isinstance(part, Text):
            literal.append(part.text)
            continue
        if literal:
            merged.append(Text("".join(literal)))
            literal = []
        merged.append(part)
    if literal or not merged:
        merged.append(Text("".join(literal)))
    return merged[0] if len(merged) == 1 else Join(tuple(merged))


def method(receiver: Node, name: str, args: tuple[Node, ...], span: Span) -> Call:
    return Call(Member(receiver, Text(name)), args, span)


def maybe(body: Node) -> Branch:
    """Code that may or may not run."""
    return Branch(NOTHING, body, NOTHING)
