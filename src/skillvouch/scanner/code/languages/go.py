"""Go."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages import models
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.code.languages.tabled import TabledLowering, children, own
from skillvouch.scanner.lazy_regex import lazy_regex

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_METHOD = lazy_regex(r"\bfunc *\((?:\w+ +)?\*?(\w+)[^()\n]{0,100}\) *(\w+)\(")
_PACKAGE = lazy_regex(r"(?m)^package (\w+)")
_ALIAS = lazy_regex(r'(?m)^(?:import|[ \t])[ \t]*+(\w+) +"(?:[\w.-]+/)*(\w+)" ?$')
_SPLIT_SETTING = lazy_regex(r'(\w+(?:, \w+){0,2}) := strings\.(?:Cut|SplitN?)\((\w+), "="')
_OUTCOME = lazy_regex(r"_|e|ok|nil|true|false|\w*[eE]rr\w*|(?:fmt\.Errorf|errors\.\w+)\(.*", re.DOTALL)


class _GoLowering(TabledLowering):
    language = "go"
    grammar = "tree_sitter_go", "language"
    definition = lazy_regex(r"\bfunc +(\w+)")

    @cached_property
    def _methods(self) -> dict[str, set[str]]:
        """The methods of each type that has any. Such a type is lowered as a class."""
        methods: dict[str, set[str]] = {}
        for owner, name in _METHOD.findall(self._text):
            methods.setdefault(owner, set()).add(name)
        return methods

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return dict(_ALIAS.findall(self._text))

    @cached_property
    def _own_packages(self) -> set[str]:
        return set(_PACKAGE.findall(self._text))

    def _program(self, node: Syntax) -> Node:
        methods: dict[str, list[Node]] = {}
        rest = []
        for child in children(node):
            if method := _METHOD.match(self._text, child.start_byte):
                methods.setdefault(method[1], []).append(ir.Assign(own(method[2]), self._function(child)))
            else:
                rest.append(child)
        rest.sort(key=lambda child: child.type != "function_declaration")
        specs = (spec for child in rest if child.type == "type_declaration" for spec in children(child))
        types = {self._text_of(spec, "name"): spec for spec in specs}
        classes = (self._class(name, tuple(body), types.get(name, node)) for name, body in methods.items())
        started = (
            ir.Call(Name(name), (), self._span(node)) for name in ("init", "main") if name in self._defined
        )
        return Block((*classes, *self._all(rest), *started))

    def _block(self, node: Syntax) -> Node:
        statements = children(node)
        for index, statement in enumerate(statements):
            split = _SPLIT_SETTING.match(self._text, statement.start_byte)
            if split and statement.type == "short_var_declaration":
                # The pieces stand for the whole from here on, so that a test of the name sifts them all.
                names = ir.Items(tuple(map(Name, (*split[1].split(", "), split[2]))))
                whole = ir.method(Name(split[2]), "split", (Text("="),), self._span(statement))
                rest = Block(self._all(statements[index + 1 :]))
                return Block((*self._all(statements[:index]), ir.Each(names, whole, rest)))
        return super()._block(node)

    def _class(self, name: str, members: tuple[Node, ...], spec: Syntax) -> Node:
        declared = (one for listed in children(self._part(spec, "type")) for one in children(listed))
        fields = tuple(
            Name(self._source(field)) for one in declared for field in one.children_by_field_name("name")
        )
        return ir.Assign(
            Name(name), ir.Function(name, fields, lambda: Block(members), self._span(spec), True)
        )

    def _declaration(self, node: Syntax) -> Node:
        return ir.Assign(self._field(node, "name"), self._function(node))

    def _parameters(self, node: Syntax) -> tuple[Node, ...]:
        declared = children(self._part(node, "parameters"))
        names = (self._all(one.children_by_field_name("name")) or (OPAQUE,) for one in declared)
        return tuple(name for several in names for name in several)

    def _body(self, node: Syntax) -> Node:
        receiver = [self._field(one, "name") for one in children(self._part(node, "receiver"))]
        named = (self._part(result, "name") for result in children(self._part(node, "result"))[:1])
        returned = (ir.maybe(ir.Return(name)) for name in self._all(filter(None, named)))
        bound = (ir.Assign(name, Name("self"), local=True) for name in receiver)
        return Block((*bound, self._field(node, "body"), *returned))

    def _values(self, nodes: Sequence[Syntax]) -> Node:
        """Several results, less the last if it only says whether the call succeeded."""
        if len(nodes) > 1 and _OUTCOME.fullmatch(self._source(nodes[-1])):
            nodes = nodes[:-1]
        return self._node(nodes[0]) if len(nodes) == 1 else ir.Items(self._all(nodes))

    def _result(self, node: Syntax) -> Node:
        results = [result for listed in children(node) for result in children(listed)]
        return (
            Block((*self._all(results[1:][-1:]), ir.Return(self._values(results))))
            if results
            else ir.CONTINUE
        )

    def _assign(self, node: Syntax) -> Node:
        targets = node.children_by_field_name("name") or children(self._part(node, "left"))
        targets = [target for target in targets if target.is_named]
        values = children(self._part(node, "right", "value"))
        if not values:
            empty = self._empty(self._text_of(node, "type"), node)
            return Block(tuple(self._assigned(target, empty, node) for target in self._all(targets)))
        if len(values) != len(targets):
            return self._assigned(self._values(targets), ir.Either(self._all(values)), node)
        pairs = zip(self._all(targets), self._all(values), strict=True)
        return Block(tuple(self._assigned(target, value, node) for target, value in pairs))

    def _empty(self, kind: str, node: Syntax) -> Node:
        if kind in self._methods:
            return Name(kind)
        return self._library.constant(kind, self._span(node)) or ir.Items(())

    def _is_local(self, target: Node, node: Syntax) -> bool:
        return node.type != "assignment_statement"

    def _send(self, node: Syntax) -> Node:
        channel = self._field(node, "channel")
        return ir.Assign(channel, ir.Either((self._field(node, "value"), channel)))

    def _loop(self, node: Syntax) -> Node:
        clause = next((child for child in children(node) if child.type == "range_clause"), None)
        if clause is None:
            return ir.maybe(self._block(node))
        *keys, element = self._all(children(self._part(clause, "left"))) or (OPAQUE,)
        body = Block((*(ir.Assign(key, element, local=True) for key in keys), self._field(node, "body")))
        return ir.Each(element, self._field(clause, "right"), body)

    def _composite(self, node: Syntax) -> Node:
        kind, value = self._text_of(node, "type"), self._field(node, "body")
        if (name := kind.rpartition(".")[2]) in self._methods:
            pairs = value.pairs if isinstance(value, ir.Fields) else ()
            named = tuple((key.text, field) for key, field in pairs if isinstance(key, Text))
            return ir.Call(
                Name(name), value.items if isinstance(value, ir.Items) else (), self._span(node), named
            )
        return self._library.function(kind, (value,), self._span(node)) or value

    def _elements(self, node: Syntax) -> Node:
        return self._mapping(map(self._element, children(node)))

    def _element(self, node: Syntax) -> tuple[Node | None, Node]:
        if node.type != "keyed_element":
            return None, self._node(node)
        key = self._field(node, "key")
        return Text(key.name) if isinstance(key, Name) else key, self._field(node, "value")

    def _qualified(self, node: Syntax) -> str:
        """`package.Name`, if the selector may be that."""
        operand = self._part(node, "operand")
        if operand is None or operand.type != "identifier":
            return ""
        package = self._source(operand)
        return f"{self._aliases.get(package, package)}.{self._text_of(node, 'field')}"

    def _member(self, node: Syntax) -> Node:
        name, field = self._qualified(node), self._text_of(node, "field")
        if name.partition(".")[0] in self._own_packages and field in self._defined:
            return Name(field)
        known = self._library.constant(name, self._span(node))
        return known or ir.Member(self._field(node, "operand"), self._library.key(Text(field)))

    def _call(self, node: Syntax) -> Node:
        function, span = self._part(node, "function"), self._span(node)
        given = children(self._part(node, "arguments"))
        args = self._all(given)
        if function is None or function.type != "selector_expression":
            name = self._source(function) if function and function.type == "identifier" else ""
            if name == "new" and given:
                return self._empty(self._source(given[0]), node)
            modelled = None if name in self._defined else self._library.function(name, args, span)
            return modelled or ir.Call(self._node(function), args, span)
        name, qualified = self._text_of(function, "field"), self._qualified(function)
        if qualified.partition(".")[0] in self._own_packages and name in self._defined:
            return ir.Call(Name(name), args, span)
        if modelled := self._library.function(qualified, args, span):
            return modelled
        receiver = self._field(function, "operand")
        if isinstance(receiver, ir.Member) and receiver.key == Text("headers"):
            receiver, name = receiver.base, f"Header.{name}"
        modelled = self._library.method(receiver, name, args, span)
        plain = ir.method(receiver, name, args, span)
        is_own = any(name in names for names in self._methods.values())
        return ir.Either((plain, modelled)) if modelled and is_own else modelled or plain


LANGUAGE = Language(
    lambda text, budget: _GoLowering(text, budget).parse(),
    extensions="go",
    labels="golang",
    typical_line=r"package main ?$|func main\(\)",
    programs="",
    code_option="",
    keywords=models.ListedKeywords("go"),
    comments=("// ",),
    entry_point=r"(?m)^func main\(",
)
