"""JavaScript and TypeScript."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages.cursor import spelt, unescape
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.code.languages.parsing import handlers
from skillvouch.scanner.code.languages.treesitter import FRAMES_PER_NODE, TreeSitterLowering

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_EXPORTS = Name("exports")
_COMPARISONS = frozenset({"==", "===", "!=", "!==", "<", ">", "<=", ">=", "in", "instanceof"})
_HANDLERS = handlers(
    name="identifier shorthand_property_identifier shorthand_property_identifier_pattern",
    literal="property_identifier private_property_identifier number true false regex",
    string="string", template="template_string", member="member_expression", subscript="subscript_expression",
    call="call_expression new_expression", binary="binary_expression", unary="unary_expression",
    inner="expression_statement parenthesized_expression await_expression as_expression non_null_expression "
    "satisfies_expression spread_element rest_pattern computed_property_name template_substitution",
    array="array array_pattern", object="object object_pattern", last="sequence_expression",
    declarator="variable_declarator", assign="assignment_expression augmented_assignment_expression",
    default="assignment_pattern object_assignment_pattern", parameter="required_parameter optional_parameter",
    function="arrow_function function_expression generator_function",
    declaration="function_declaration generator_function_declaration",
    class_body="class_declaration abstract_class_declaration class",
    result="return_statement yield_expression", conditional="if_statement ternary_expression",
    loop="for_in_statement", block="program statement_block lexical_declaration variable_declaration",
    import_module="import_statement", export="export_statement", error="ERROR", this="this super",
    skip="continue_statement", enum="enum_declaration",
    nothing="comment interface_declaration type_alias_declaration type_annotation null undefined",
)  # fmt: skip


class _JavaScriptLowering(TreeSitterLowering):
    grammar = "tree_sitter_typescript", "language_tsx"
    handlers = _HANDLERS

    def _block(self, node: Syntax) -> Node:
        # Function declarations are hoisted.
        children = sorted(node.named_children, key=lambda child: child.type != "function_declaration")
        return Block(self._all(children))

    def _string(self, node: Syntax) -> Node:
        source = self._source(node)[1:-1]
        return spelt(unescape(source), source, self._span(node))

    def _template(self, node: Syntax) -> Node:
        self._budget.descend(FRAMES_PER_NODE, 1)
        parts = [
            self._inner(part) if part.type == "template_substitution" else Text(unescape(self._source(part)))
            for part in node.named_children
        ]
        self._budget.ascend(FRAMES_PER_NODE)
        return ir.join(parts)

    def _inner(self, node: Syntax) -> Node:
        parts = self._all(node.named_children if node.has_error else _code(node)[:1])
        return parts[0] if len(parts) == 1 else ir.Either(parts)

    def _last(self, node: Syntax) -> Node:
        *effects, value = self._all(node.named_children) or (OPAQUE,)
        return Block((ir.Assign(OPAQUE, Block(tuple(effects))), value))

    def _member(self, node: Syntax) -> Node:
        base, key = node.child_by_field_name("object"), self._source(node.child_by_field_name("property"))
        if base and (
            base.type == "this" or self._source(base.child_by_field_name("property")) == "prototype"
        ):
            return Name(f"self.{key}")
        if key == "exports" and self._source(base) == "module":
            return _EXPORTS
        return ir.Member(self._node(base), Text(key))

    def _subscript(self, node: Syntax) -> Node:
        return ir.Member(self._field(node, "object"), self._field(node, "index"))

    def _call(self, node: Syntax) -> Node:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        callee = Name("require") if function and function.type == "import" else self._node(function)
        arguments = node.child_by_field_name("arguments")
        if arguments and arguments.type == "template_string":
            return ir.Call(callee, (self._template(arguments),), self._span(node))
        return ir.Call(callee, self._all(arguments.named_children) if arguments else (), self._span(node))

    def _binary(self, node: Syntax) -> Node:
        operator = self._source(node.child_by_field_name("operator"))
        operands = []
        left: Syntax | None = node
        while (
            left and left.type == node.type and self._source(left.child_by_field_name("operator")) == operator
        ):
            operands.append(self._field(left, "right"))
            left = left.child_by_field_name("left")
        parts = (self._node(left), *reversed(operands))
        if operator == "+":
            return ir.join(parts)
        if operator in _COMPARISONS:
            return ir.Test(parts, negated=operator not in ("==", "===", "in"))
        if operator in ("&&", "||", "??"):
            return ir.Either(parts, operator == "&&")
        return ir.method(parts[0], "xor" if operator == "^" else "operator", parts[1:], self._span(node))

    def _unary(self, node: Syntax) -> Node:
        return ir.Test((self._field(node, "argument"),), negated=True)

    def _object(self, node: Syntax) -> Node:
        pairs: list[tuple[Node | None, Node]] = []
        for child in _code(node):
            if child.type in ("pair", "pair_pattern"):
                pairs.append((self._field(child, "key"), self._field(child, "value")))
            elif child.type == "method_definition":
                pairs.append((self._field(child, "name"), self._function(child)))
            elif child.type in ("spread_element", "rest_pattern"):
                pairs.append((None, self._inner(child)))
            else:
                key = self._source(child.child_by_field_name("left") or child)
                pairs.append((Text(key), self._node(child)))
        if any(isinstance(value, ir.Function) for _, value in pairs) and "this." in self._source(node):
            # Its methods reach its fields through `this`.
            pairs = [
                (key, ir.Assign(Name(f"self.{key.text}"), value) if isinstance(key, Text) else value)
                for key, value in pairs
            ]
        return ir.Fields(tuple(pairs))

    def _declarator(self, node: Syntax) -> Node:
        value = node.child_by_field_name("value")
        return ir.Assign(self._field(node, "name"), self._node(value) if value else NOTHING, local=True)

    def _assign(self, node: Syntax) -> Node:
        target, value = self._field(node, "left"), self._field(node, "right")
        if operator := self._source(node.child_by_field_name("operator")):
            value = ir.Join((target, value)) if operator == "+=" else ir.Either((target, value))
        return ir.Assign(target, value, span=self._span(node))

    def _default(self, node: Syntax) -> Node:
        return ir.Assign(self._field(node, "left"), self._field(node, "right"))

    def _parameter(self, node: Syntax) -> Node:
        pattern, default = self._field(node, "pattern"), node.child_by_field_name("value")
        return ir.Assign(pattern, self._node(default)) if default else pattern

    def _function(self, node: Syntax) -> ir.Function:
        several, body = node.child_by_field_name("parameters"), node.child_by_field_name("body")
        params = self._all(several.named_children) if several else (self._field(node, "parameter"),)
        named = node.parent if node.parent and node.parent.type == "variable_declarator" else node

        def lowered() -> Node:
            return (
                self._node(body) if body and body.type == "statement_block" else ir.Return(self._node(body))
            )

        return ir.Function(self._source(named.child_by_field_name("name")), params, lowered, self._span(node))

    def _declaration(self, node: Syntax) -> Node:
        return ir.Assign(self._field(node, "name"), self._function(node), local=True)

    def _class_body(self, node: Syntax) -> Node:
        body, name = node.child_by_field_name("body"), self._source(node.child_by_field_name("name"))
        members: list[Node] = []
        for member in _code(body) if body else ():
            target = Name(f"self.{self._source(member.child_by_field_name('name'))}")
            if member.type == "method_definition":
                members.append(ir.Assign(target, self._method(member)))
            elif member.type != "abstract_method_signature":
                value = member.child_by_field_name("value")
                is_bare = not value and member.type == "public_field_definition"
                members.append(ir.Assign(target, NOTHING if is_bare else self._node(value or member)))
        heritage = [
            part for child in node.children if child.type == "class_heritage" for part in _code(child)
        ]
        bases = tuple(self._field(part, "value") for part in heritage if part.type == "extends_clause")
        defined = ir.Function(name, (), lambda: Block(tuple(members)), self._span(node), True, bases)
        return ir.Assign(Name(name), defined)

    def _method(self, node: Syntax) -> Node:
        method = self._function(node)
        parameters = node.child_by_field_name("parameters")
        # TypeScript makes a field of a parameter that is marked `private` or `readonly`.
        marked = (
            self._source(parameter.child_by_field_name("pattern"))
            for parameter in (parameters.named_children if parameters else ())
            if any(part.type in ("accessibility_modifier", "readonly") for part in parameter.children)
        )
        fields = [ir.Assign(Name(f"self.{name}"), Name(name)) for name in marked]
        is_getter = any(part.type == "get" for part in node.children)
        return method._replace(body=lambda: Block((*fields, method.body())), is_getter=is_getter)

    def _this(self, node: Syntax) -> Node:
        return Name("self" if node.type == "this" else "super")

    def _result(self, node: Syntax) -> Node:
        return ir.Return(self._inner(node))

    def _enum(self, node: Syntax) -> Node:
        body = node.child_by_field_name("body")
        pairs = (
            (self._field(one, "name"), self._field(one, "value")) for one in (_code(body) if body else ())
        )
        return ir.Assign(self._field(node, "name"), ir.Fields(tuple(pairs)), local=True)

    def _skip(self, node: Syntax) -> Node:
        return ir.CONTINUE

    def _conditional(self, node: Syntax) -> Node:
        arms: list[Node] = []
        rest: Syntax | None = node
        while rest and rest.type == node.type:
            arms.append(ir.Branch(self._field(rest, "condition"), self._field(rest, "consequence"), NOTHING))
            rest = rest.child_by_field_name("alternative")
            if rest and rest.type == "else_clause" and not rest.has_error:
                rest = _code(rest)[-1]
        return ir.Either((*arms, ir.maybe(self._node(rest) if rest else NOTHING)))

    def _loop(self, node: Syntax) -> Node:
        return ir.Each(self._field(node, "left"), self._field(node, "right"), self._field(node, "body"))

    def _import_module(self, node: Syntax) -> Node:
        module = ir.Import(self._source(node.child_by_field_name("source"))[1:-1])
        bindings: list[Node] = []
        for part in (part for clause in node.named_children for part in clause.named_children):
            if part.type == "named_imports":
                for named in _code(part):
                    name = self._source(named.child_by_field_name("name"))
                    alias = self._source(named.child_by_field_name("alias"))
                    bindings.append(ir.Assign(Name(alias or name), ir.Member(module, Text(name))))
            elif part.type in ("identifier", "namespace_import"):
                bindings.append(ir.Assign(Name(self._source(part).rpartition(" ")[2]), module))
        return Block(tuple(bindings))

    def _export(self, node: Syntax) -> Node:
        exported = self._node(node.child_by_field_name("declaration") or node.child_by_field_name("value"))
        is_default = any(part.type == "default" for part in node.children)
        return ir.Assign(_EXPORTS, exported) if is_default else exported


def _code(node: Syntax) -> list[Syntax]:
    return [child for child in node.named_children if child.type != "comment"]


LANGUAGE = Language(
    lambda text, budget: _JavaScriptLowering(text, budget).parse(),
    extensions="js mjs cjs ts",
    labels="jsx mts cts tsx javascript typescript node nodejs deno bun zx ts-node",
    typical_line=r"(?:const|let|var) [\w${\[][^=\n]{0,200}=|import [^\n]{1,200} from ['\"]|require\(['\"]"
    r"|(?:await )?fetch\(|module\.exports\b|(?:export )?(?:async )?function \w+\([^)\n]*\) ?\{|eval\(",
    programs="node nodejs bun deno tsx ts-node",
    code_option="-p?e|-p|--eval|--print|eval",
    comments=("// ", "* "),
)
