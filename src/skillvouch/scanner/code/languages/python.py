"""Python, through `ast`. What does not parse whole is parsed a statement or a line at a time."""

import ast
import re
import threading
import warnings
from collections.abc import Callable, Iterable
from itertools import accumulate

from skillvouch.scanner.budget import Budget, OverLimit
from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Span, Text
from skillvouch.scanner.code.languages.cursor import spelt
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.code.languages.parsing import handlers, solid_length
from skillvouch.scanner.lazy_regex import lazy_regex
from skillvouch.scanner.stack import with_full_stack

# `ast.parse` cannot be interrupted, so it is given no more than this at once.
_PIECE_CHARS = 512 * 1024
_LINE = lazy_regex(r"^([ \t]*+)(?:>>> |\.\.\. )?([^\s#].*)", re.MULTILINE)
_CONTINUES = lazy_regex(r"[)\]}]|(?:else|elif|except|finally)\b")
_PYTHON_2 = lazy_regex(r"(print|exec) (.*)")
_LONG_STRING = lazy_regex(r"""'[^'\n]{1000,}+'|"[^"\n]{1000,}+\"""")
_FRAMES_PER_NODE = 5
_TOO_DEEP = "its code is nested more deeply than Python's parser takes"
# The warning filters belong to the whole process.
_PARSING = threading.Lock()
_OPERATORS = {"Mod": "format", "BitXor": "xor"}
_HANDLERS = handlers(
    constant="Constant", name="Name", attribute="Attribute", subscript="Subscript", call="Call",
    binary="BinOp", formatted="JoinedStr", inner="Expr Await Starred FormattedValue",
    sequence="List Tuple Set", dict="Dict", comprehension="ListComp SetComp GeneratorExp DictComp",
    boolean="BoolOp", compare="Compare", unary="UnaryOp", choice="IfExp", conditional="If While",
    loop="For AsyncFor", with_item="withitem", with_block="With AsyncWith",
    assign="Assign AnnAssign NamedExpr AugAssign", shared="Global Nonlocal", result="Return Yield YieldFrom",
    import_module="Import", import_from="ImportFrom", anonymous="Lambda", skip="Continue",
    function="FunctionDef AsyncFunctionDef", class_body="ClassDef",
)  # fmt: skip


def lower(text: str, budget: Budget) -> Node:
    return _parsed(text, 0, budget) or _recover(text, 0, len(text), budget)


def _parsed(code: str, offset: int, budget: Budget) -> Node | None:
    if solid_length(code, _PIECE_CHARS) > _PIECE_CHARS:
        if "\n" in code.strip():
            return None
        if len(_LONG_STRING.sub("", code.strip())) > _PIECE_CHARS:
            raise OverLimit(f"one line of its code has more than {_PIECE_CHARS:,} characters")
    budget.spend(20 + len(code) // 16)
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            tree = with_full_stack(lambda: ast.parse(code))
    except RecursionError:
        raise OverLimit(_TOO_DEEP) from None
    except MemoryError:
        if _is_out_of_memory():
            raise
        raise OverLimit(_TOO_DEEP) from None
    except (SyntaxError, ValueError) as error:
        # Nesting is no slip of the pen that the rest can be read around, and another Python may run it.
        if str(error).startswith(("too many nested", "too many levels")):
            raise OverLimit(_TOO_DEEP) from None
        return None
    return _PythonLowering(code, offset, budget).block(tree.body)


def _is_out_of_memory() -> bool:
    """The parser also reports its own depth limit as a `MemoryError`, and then memory is still to be had."""
    try:
        bytes(_PIECE_CHARS * 1024)
    except MemoryError:
        return True
    return False


def _recover(text: str, start: int, end: int, budget: Budget) -> Node:
    statements = []
    while line := _LINE.search(text, start, end):
        start = end
        for later in _LINE.finditer(text, line.end(), end):
            budget.spend(1)
            if len(later[1]) <= len(line[1]) and not _CONTINUES.match(later[2]):
                start = later.start()
                break
        # Under a header of its own, a statement parses at any indentation.
        header = "if 1:\n" if line[1] else ""
        whole = _parsed(header + text[line.start() : start], line.start() - len(header), budget)
        budget.descend(_FRAMES_PER_NODE, 1)
        statements.append(whole or _repaired(line, _recover(text, line.end(), start, budget), start, budget))
        budget.ascend(_FRAMES_PER_NODE)
    return Block(tuple(statements))


def _repaired(line: re.Match[str], body: Node, end: int, budget: Budget) -> Node:
    """The first line of a statement that does not parse, and the lines that are indented under it."""
    code, offset = line[2].rstrip(" ,\\"), line.start(2)
    closers = ")" * (code.count("(") - code.count(")"))
    old = _PYTHON_2.match(code)
    for attempt in (code + closers, code + " pass", f"{old[1]}({old[2]})" if old else code.rstrip(")")):
        head = _parsed(attempt, offset, budget)
        match head:
            case Block((ir.Assign(target, ir.Function() as function),)):
                return ir.Assign(target, function._replace(body=lambda: body, span=(offset, end)))
            case Block():
                return Block((head, body))
    # Statements on one line do not share its fault.
    pieces = re.finditer(r"[^;\s][^;]*", code) if ";" in code else ()
    return Block((*(_parsed(piece[0], offset + piece.start(), budget) or NOTHING for piece in pieces), body))


class _PythonLowering:
    def __init__(self, code: str, offset: int, budget: Budget) -> None:
        self._budget = budget
        self._starts = list(accumulate((len(line) + 1 for line in code.split("\n")), initial=offset))
        self._code = code
        self._globals: set[str] = set()
        self._class_level: set[str] = set()
        """The names set so far in the class body under way. Its methods are lowered later."""

    def _span(self, node: ast.expr | ast.stmt) -> Span:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end

    def block(self, nodes: Iterable[ast.AST]) -> Node:
        return Block(self._all(nodes))

    def _all(self, nodes: Iterable[ast.AST | None]) -> tuple[Node, ...]:
        return tuple(map(self._node, nodes))

    def _node(self, node: ast.AST | None) -> Node:
        if node is None:
            return OPAQUE
        handler: Callable[[ast.AST], Node] | None = getattr(
            self, _HANDLERS.get(type(node).__name__, ""), None
        )
        self._budget.descend(_FRAMES_PER_NODE, 2)
        lowered = handler(node) if handler else ir.maybe(self.block(ast.iter_child_nodes(node)))
        self._budget.ascend(_FRAMES_PER_NODE)
        return lowered

    def _constant(self, node: ast.Constant) -> Node:
        value = node.value
        if isinstance(value, str | bytes):
            text = value if isinstance(value, str) else value.decode("latin-1")
            start, end = self._span(node)
            return spelt(text, self._code[start - self._starts[0] : end - self._starts[0]], (start, end))
        return Text(str(value)) if isinstance(value, int) and value < 1 << 32 else OPAQUE

    def _name(self, node: ast.Name) -> Node:
        if node.id in self._class_level:
            return Name(f"self.{node.id}")
        return Name(node.id)

    def _attribute(self, node: ast.Attribute) -> Node:
        if isinstance(node.value, ast.Name) and node.value.id == "self":
            return Name(f"self.{node.attr}")
        return ir.Member(self._node(node.value), Text(node.attr))

    def _subscript(self, node: ast.Subscript) -> Node:
        if not isinstance(node.slice, ast.Slice):
            return ir.Member(self._node(node.value), self._node(node.slice))
        backwards = isinstance(node.slice.step, ast.UnaryOp)
        return ir.method(self._node(node.value), "reverse" if backwards else "slice", (), self._span(node))

    def _call(self, node: ast.Call) -> Node:
        kwargs = tuple((keyword.arg or "", self._node(keyword.value)) for keyword in node.keywords)
        callee, args = self._node(node.func), self._all(node.args)
        if callee == Name("super") and isinstance(callee, Name):
            return callee
        if isinstance(callee, ir.Member) and callee.key == Text("__init__") and args[:1] == (Name("self"),):
            callee, args = ir.Member(Name("super"), callee.key), args[1:]
        return ir.Call(callee, args, self._span(node), kwargs)

    def _binary(self, node: ast.BinOp) -> Node:
        if not isinstance(node.op, ast.Add | ast.Div):
            right = node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
            name = _OPERATORS.get(type(node.op).__name__, "operator")
            return ir.method(self._node(node.left), name, self._all(right), self._span(node))
        parts: list[Node] = []
        left: ast.expr = node
        while isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add | ast.Div):
            parts.append(self._node(left.right))
            if isinstance(left.op, ast.Div):
                parts.append(ir.SLASH)
            left = left.left
        return ir.join([self._node(left), *reversed(parts)])

    def _formatted(self, node: ast.JoinedStr) -> Node:
        return ir.join(self._all(node.values))

    def _inner(self, node: ast.Expr | ast.Await | ast.Starred | ast.FormattedValue) -> Node:
        return self._node(node.value)

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Node:
        return ir.Items(self._all(node.elts))

    def _dict(self, node: ast.Dict) -> Node:
        keys = (self._node(key) if key else None for key in node.keys)
        return ir.Fields(tuple(zip(keys, self._all(node.values), strict=True)))

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Node:
        body: Node
        if isinstance(node, ast.DictComp):
            body = ir.Fields(((self._node(node.key), self._node(node.value)),))
        else:
            body = self._node(node.elt)
        for loop in reversed(node.generators):
            for test in loop.ifs:
                body = ir.Branch(self._node(test), body, NOTHING)
            body = ir.Each(self._node(loop.target), self._node(loop.iter), body)
        return body

    def _boolean(self, node: ast.BoolOp) -> Node:
        return ir.Either(self._all(node.values), isinstance(node.op, ast.And))

    def _compare(self, node: ast.Compare) -> Node:
        negated = not isinstance(node.ops[0], ast.Eq | ast.In)
        return ir.Test(self._all([node.left, *node.comparators]), negated)

    def _unary(self, node: ast.UnaryOp) -> Node:
        return ir.Test((self._node(node.operand),), negated=True)

    def _choice(self, node: ast.IfExp) -> Node:
        return ir.Branch(self._node(node.test), self._node(node.body), self._node(node.orelse))

    def _conditional(self, node: ast.If | ast.While) -> Node:
        arms = []
        while True:
            arms.append(ir.Branch(self._node(node.test), self.block(node.body), NOTHING))
            if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
                return Block((*arms, ir.maybe(self.block(node.orelse))))
            node = node.orelse[0]

    def _loop(self, node: ast.For | ast.AsyncFor) -> Node:
        return ir.Each(self._node(node.target), self._node(node.iter), self.block(node.body + node.orelse))

    def _with_item(self, node: ast.withitem) -> Node:
        return ir.Assign(self._node(node.optional_vars), self._node(node.context_expr), local=True)

    def _with_block(self, node: ast.With | ast.AsyncWith) -> Node:
        return self.block([*node.items, *node.body])

    def _assign(self, node: ast.Assign | ast.AnnAssign | ast.NamedExpr | ast.AugAssign) -> Node:
        value = self._node(node.value) if node.value else NOTHING
        for target in self._all(node.targets if isinstance(node, ast.Assign) else [node.target]):
            if isinstance(node, ast.AugAssign):
                value = ir.Join(
                    (target, ir.SLASH, value) if isinstance(node.op, ast.Div) else (target, value)
                )
            shared = isinstance(target, Name) and (target.name in self._globals or "." in target.name)
            value = ir.Assign(target, value, not shared, self._span(node))
        return value

    def _shared(self, node: ast.Global | ast.Nonlocal) -> Node:
        self._globals.update(node.names)
        return NOTHING

    def _result(self, node: ast.Return | ast.Yield | ast.YieldFrom) -> Node:
        return ir.Return(self._node(node.value))

    def _skip(self, node: ast.Continue) -> Node:
        return ir.CONTINUE

    def _import_module(self, node: ast.Import) -> Node:
        modules = (
            (alias.asname, alias.name if alias.asname else alias.name.split(".")[0]) for alias in node.names
        )
        return Block(tuple(ir.Assign(Name(alias or module), ir.Import(module)) for alias, module in modules))

    def _import_from(self, node: ast.ImportFrom) -> Node:
        module = ir.Import(node.module or ".")
        if node.names[0].name == "*":
            return Block((ir.Assign(Name("*"), ir.Either((Name("*"), Text(module.module)))),))
        pairs = ((Name(alias.asname or alias.name), Text(alias.name)) for alias in node.names)
        return Block(tuple(ir.Assign(local, ir.Member(module, name)) for local, name in pairs))

    def _params(self, args: ast.arguments) -> tuple[Node, ...]:
        positional = args.posonlyargs + args.args
        defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
        rest = (args.vararg, None), (args.kwarg, None)
        pairs = [*zip(positional + args.kwonlyargs, defaults, strict=True), *rest]
        return tuple(
            ir.Assign(Name(arg.arg), self._node(default)) if default else Name(arg.arg)
            for arg, default in pairs
            if arg and arg.arg != "self"
        )

    def _anonymous(self, node: ast.Lambda) -> Node:
        params = self._params(node.args)
        return ir.Function("", params, lambda: ir.Return(self._node(node.body)), self._span(node))

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Node:
        params = self._params(node.args)
        decorators = {getattr(one, "id", getattr(one, "attr", "")) for one in node.decorator_list}
        if "setter" in decorators:
            return ir.Function(node.name, params, lambda: self.block(node.body), self._span(node))
        head: Node = NOTHING
        if "classmethod" in decorators and params:
            head, params = ir.Assign(params[0], Name("self"), local=True), params[1:]
        function = ir.Function(
            node.name,
            params,
            lambda: Block((head, self.block(node.body))),
            self._span(node),
            is_getter=bool(decorators & {"property", "cached_property"}),
        )
        definition = ir.Assign(Name(node.name), function, local=True)
        return Block((*self._all(node.decorator_list), definition)) if node.decorator_list else definition

    def _class_body(self, node: ast.ClassDef) -> Node:
        members: list[Node] = []
        outer, self._class_level = self._class_level, set()
        for member in map(self._node, node.body):
            for part in member.statements if isinstance(member, Block) else (member,):
                match part:
                    case ir.Assign(Name(name), value):
                        members.append(ir.Assign(Name(f"self.{name.removeprefix('self.')}"), value))
                        self._class_level.add(name)
                    case _:
                        members.append(ir.Assign(OPAQUE, part))
        self._class_level = outer
        fields = self._all(member.target for member in node.body if isinstance(member, ast.AnnAssign))
        body, bases = Block(tuple(members)), self._all(node.bases)
        defined: Node = ir.Function(node.name, fields, lambda: body, self._span(node), True, bases)
        definition = ir.Assign(Name(node.name), defined)
        # A decorator may put the class in a table.
        uses = (ir.Call(one, (Name(node.name),), self._span(node)) for one in self._all(node.decorator_list))
        return Block((definition, *uses))


LANGUAGE = Language(
    lower,
    extensions="py",
    labels="pyw pth python py3 pypy pycon ipython uv",
    typical_line=r"import [\w.]+(?: as \w+)?(?:, ?[\w.]+)*[ \t\r]*(?:;|$)|from [\w.]+ import [\w(*]"
    r"|def \w+\(.*:\s*$|(?:exec|requests\.\w+|os\.system|subprocess\.\w+|shutil\.\w+|__import__)\(",
    programs="python py pypy pythonw",
    code_option="-[a-zA-Z]*c",
)
