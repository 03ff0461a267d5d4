"""The base for languages that are parsed with tree-sitter, which parses around syntax errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Span, Text

if TYPE_CHECKING:
    from tree_sitter import Language as Grammar
    from tree_sitter import Node as Syntax

# The watchdog is asked between reads, and recovering from errors can take a grammar milliseconds a line.
_READ_BYTES = 256
_BRACKETS = dict.fromkeys(("(", "[", "{", "${"), 1) | dict.fromkeys(")]}", -1)
_OPEN_BRACKETS = 200
FRAMES_PER_NODE = 5


@cache
def _load(module: str, function: str) -> Grammar:
    import tree_sitter

    return tree_sitter.Language(getattr(import_module(module), function)())


class TreeSitterLowering:
    """A subclass names its grammar, and has a method for each kind of node that moves data."""

    grammar: tuple[str, str]
    """The grammar's module, and the function in it."""
    handlers: Mapping[str, str]
    """Made by `parsing.handlers`. The children of any other node are lowered as code that may run."""

    def __init__(self, text: str, budget: Budget, offset: int = 0, retry: bool = True) -> None:
        self._text, self._budget, self._offset, self._retry = text, budget, offset, retry

    def parse(self) -> Node:
        import tree_sitter

        data = self._shown_to_grammar().encode("ascii")

        def read(start: int, _point: object) -> bytes:
            # Ending the input early is how every version of the parser can be stopped.
            return data[start : start + _READ_BYTES] if self._budget.has_time() else b""

        self._budget.spend(30)
        tree = tree_sitter.Parser(_load(*self.grammar)).parse(read)
        self._budget.seconds_left()
        return self._node(tree.root_node)

    def _shown_to_grammar(self) -> str:
        """The text, or one as long in which something is masked."""
        return self._text

    def _span(self, node: Syntax) -> Span:
        return self._offset + node.start_byte, self._offset + node.end_byte

    def _source(self, node: Syntax | None) -> str:
        return self._text[node.start_byte : node.end_byte] if node else ""

    def _field(self, node: Syntax, name: str) -> Node:
        return self._node(node.child_by_field_name(name))

    def _all(self, nodes: Iterable[Syntax]) -> tuple[Node, ...]:
        return tuple(self._node(node) for node in nodes if node.type != "comment")

    def _node(self, node: Syntax | None) -> Node:
        if node is None:
            return OPAQUE
        self._budget.descend(FRAMES_PER_NODE, 3)
        handler: Callable[[Syntax], Node] | None = getattr(self, self.handlers.get(node.type, ""), None)
        lowered = handler(node) if handler else ir.maybe(self._block(node))
        self._budget.ascend(FRAMES_PER_NODE)
        return lowered

    def _error(self, node: Syntax) -> Node:
        """Keep the pieces that were recognised, and give each line a second chance on its own."""
        if sum(_BRACKETS.get(child.type, 0) for child in node.children) > _OPEN_BRACKETS:
            raise OverLimit(f"its code leaves more than {_OPEN_BRACKETS} brackets open")
        statements = [self._block(node)]
        start = self._span(node)[0]
        for line in self._source(node).split("\n") if self._retry else ():
            if "(" in line or "=" in line:
                closers = ")" * (line.count("(") - line.count(")"))
                self._budget.spend(len(line))
                statements.append(self._line(line + closers, start))
            start += len(line) + 1
        return Block(tuple(statements))

    def _line(self, line: str, offset: int) -> Node:
        return type(self)(line, self._budget, offset, retry=False).parse()

    def _nothing(self, node: Syntax) -> Node:
        return NOTHING

    def _block(self, node: Syntax) -> Node:
        return Block(self._all(node.named_children))

    def _name(self, node: Syntax) -> Node:
        return Name(self._source(node))

    def _literal(self, node: Syntax) -> Node:
        return Text(self._source(node))

    def _array(self, node: Syntax) -> Node:
        return ir.Items(self._all(node.named_children))
