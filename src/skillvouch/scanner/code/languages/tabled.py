"""The lowering that Ruby, Go and PHP share. `patterns/code/LANGUAGE.toml` says which node is which."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages import models
from skillvouch.scanner.code.languages.cursor import spelt, unescape
from skillvouch.scanner.code.languages.parsing import handlers
from skillvouch.scanner.code.languages.treesitter import TreeSitterLowering

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_MORE_FRAMES = 3
_BASES = ("superclass", "base_clause")
_LITERAL_PARTS = ("_content", "escape_sequence", "nowdoc_string")


@cache
def _handlers(language: str) -> dict[str, str]:
    return handlers(error="ERROR", **vocabulary.table(language)["nodes"])


def children(node: Syntax | None) -> list[Syntax]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


class TabledLowering(TreeSitterLowering):
    language: str
    concatenation = "+"
    definition: re.Pattern[str]
    """Finds the name of each function that the code defines."""

    def __init__(self, text: str, budget: Budget, offset: int = 0, retry: bool = True) -> None:
        super().__init__(text, budget, offset, retry)
        self.handlers = _handlers(self.language)
        self._library = models.Library(self.language, text)

    @cached_property
    def _defined(self) -> set[str]:
        return set(self.definition.findall(self._text))

    def _part(self, node: Syntax, *fields: str) -> Syntax | None:
        """The first of these fields that the node has. Grammars differ in what they call them."""
        return next(filter(None, map(node.child_by_field_name, fields)), None)

    def _text_of(self, node: Syntax, *fields: str) -> str:
        return self._source(self._part(node, *fields))

    def _node(self, node: Syntax | None) -> Node:
        # These lowerings pass through more of their own methods for each node.
        self._budget.descend(_MORE_FRAMES, 1)
        lowered = super()._node(node)
        self._budget.ascend(_MORE_FRAMES)
        return lowered

    def _block(self, node: Syntax) -> Node:
        # Declarations are hoisted.
        ordered = sorted(children(node), key=lambda child: self.handlers.get(child.type) != "_declaration")
        statements = self._all(ordered)
        return statements[0] if len(statements) == 1 else Block(statements)

    def _skip(self, node: Syntax) -> Node:
        return ir.CONTINUE

    def _inner(self, node: Syntax) -> Node:
        parts = self._all(children(node))
        return parts[0] if len(parts) == 1 else ir.Either(parts)

    def _operand(self, node: Syntax) -> Node:
        """A cast or a slice, which holds what its operand holds."""
        value = self._part(node, "operand", "value")
        return Block((*self._all(child for child in children(node) if child != value), self._node(value)))

    def _string(self, node: Syntax) -> Node:
        source = self._source(node)
        is_raw = source.startswith(("'", "%q")) or node.type.startswith(("raw", "nowdoc"))
        parts: list[Node] = []
        end = None
        for part in node.named_children:
            if end is not None and "\n" in self._text[end : part.start_byte]:
                parts.append(Text("\n"))
            text, end = self._source(part), part.end_byte
            is_literal = part.type.endswith(_LITERAL_PARTS)
            parts.append(Text(text if is_raw else unescape(text)) if is_literal else self._node(part))
        whole = ir.join(parts)
        return (
            spelt(whole.text, source, self._span(node)) if isinstance(whole, Text) and not is_raw else whole
        )

    def _command(self, node: Syntax) -> Node:
        return self._library.command(self._string(node), self._span(node))

    def _binary(self, node: Syntax) -> Node:
        operator = self._text_of(node, "operator")
        operands = []
        left: Syntax | None = node
        while left and left.type == node.type and self._text_of(left, "operator") == operator:
            operands.append(self._field(left, "right"))
            left = left.child_by_field_name("left")
        return self._operation(operator, (self._node(left), *reversed(operands)), node)

    def _operation(self, operator: str, parts: Sequence[Node], node: Syntax) -> Node:
        modelled = self._library.method(parts[0], operator, parts[1:], self._span(node))
        shared = "+" if operator == self.concatenation else operator
        return modelled or models.operation(shared, parts, self._span(node))

    def _unary(self, node: Syntax) -> Node:
        operand = self._inner(node)
        return models.negated(operand) if self._text_of(node, "operator") in ("!", "not") else operand

    def _subscript(self, node: Syntax) -> Node:
        base, *keys = self._all(children(node)) or (OPAQUE,)
        if len(keys) > 1:
            return Block((*keys, base))
        return ir.Member(base, self._library.key(keys[0]) if keys else OPAQUE)

    def _assign(self, node: Syntax) -> Node:
        return self._assigned(self._field(node, "left"), self._field(node, "right"), node)

    def _assigned(self, target: Node, value: Node, node: Syntax) -> Node:
        operator = self._text_of(node, "operator").removesuffix("=")
        if operator:
            value = self._operation(operator, (target, value), node)
        return self._library.assign(target, value, self._is_local(target, node), self._span(node))

    def _is_local(self, target: Node, node: Syntax) -> bool:
        return not (isinstance(target, Name) and target.name.startswith(("self.", "@", "$")))

    def _conditional(self, node: Syntax) -> Node:
        arms: list[Node] = []
        pending = [node]
        while pending:
            arm = pending.pop()
            if arm.child_by_field_name("condition") is None or self.handlers.get(arm.type) != "_conditional":
                arms.append(ir.maybe(self._node(arm)))
                continue
            test, then = self._field(arm, "condition"), self._part(arm, "consequence", "body")
            if setup := arm.child_by_field_name("initializer"):
                arms.append(ir.Test((self._node(setup),)))
            test = models.negated(test) if arm.type.startswith("unless") else test
            arms.append(ir.Branch(test, self._node(then), NOTHING) if then else test)
            pending += reversed(arm.children_by_field_name("alternative"))
        return arms[0] if len(arms) == 1 else ir.Either(tuple(arms))

    def _result(self, node: Syntax) -> Node:
        return ir.Return(self._inner(node))

    def _parameter(self, node: Syntax) -> Node:
        name, default = self._field(node, "name"), self._part(node, "value", "default_value")
        return ir.Assign(name, self._node(default)) if default else name

    def _parameters(self, node: Syntax) -> tuple[Node, ...]:
        return self._all(children(node.child_by_field_name("parameters")))

    def _body(self, node: Syntax) -> Node:
        return self._field(node, "body")

    def _function(self, node: Syntax) -> Node:
        name = self._text_of(node, "name")
        return ir.Function(name, self._parameters(node), lambda: self._body(node), self._span(node))

    def _declaration(self, node: Syntax) -> Node:
        return ir.Assign(own(self._text_of(node, "name")), self._function(node))

    def _class_body(self, node: Syntax) -> Node:
        name = re.split(r"\W+", self._text_of(node, "name"))[-1]
        bases = (base for part in children(node) if part.type in _BASES for base in children(part))
        body = self._part(node, "body")
        defined = ir.Function(name, (), lambda: self._node(body), self._span(node), True, self._all(bases))
        return ir.Assign(Name(name), defined)

    def _function_call(self, name: str, args: Sequence[Node], node: Syntax) -> Node:
        modelled = None if name in self._defined else self._library.function(name, args, self._span(node))
        return modelled or ir.Call(own(name), tuple(args), self._span(node))

    def _method_call(self, receiver: Node, name: str, args: Sequence[Node], node: Syntax) -> Node:
        plain = ir.method(receiver, name, tuple(args), self._span(node))
        modelled = self._library.method(receiver, name, args, self._span(node))
        return ir.Either((plain, modelled)) if modelled and name in self._defined else modelled or plain

    def _mapping(self, entries: Iterable[tuple[Node | None, Node]]) -> Node:
        """A literal that is a list unless it has keys."""
        pairs = list(entries)
        if all(key is None for key, _ in pairs):
            return ir.Items(tuple(value for _, value in pairs))
        return self._library.fields(pairs)


def own(name: str) -> Name:
    """A function or a field that the unit defines."""
    return Name(f"self.{name}")
