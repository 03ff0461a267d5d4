"""R. Its tree-sitter grammar has no wheel, so it has a small parser here."""

from collections.abc import Sequence

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import NOTHING, OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages import models
from skillvouch.scanner.code.languages.cursor import spelt, unescape
from skillvouch.scanner.code.languages.expressions import ExpressionParser, precedence
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.lazy_regex import lazy_regex

_LEVELS = precedence(
    "= <- <<-",
    "-> ->>",
    "~",
    "|| |",
    "&& &",
    "== != < > <= >=",
    "+ -",
    "* /",
    "|> %>% %in% %||% %% %/%",
    ": ^",
)
_LINES = lazy_regex(r"(?:\s+|#[^\n]*)*+")
_NAME = lazy_regex(r"(?:[\w.]+:::?)?([\w.]+)|`([^`\n]+)`|(?=\\\()\\")
_STRING = lazy_regex(r"""(?s)(["'])((?:(?!\1)[^\\]|\\.)*+)\1""")
_LABEL = lazy_regex(r"""["'`]?([\w.-]+)["'`]? *=(?!=)""")
_ELSE = lazy_regex(r"\s*+else\b")
_LOOP_HEAD = lazy_regex(r"\( *([\w.]+) +in\b")
_DEFINITION = lazy_regex(r"(?<![\w.])([\w.]++) *(?:<-|=) *function\b")
_MAPS = ("lapply", "sapply", "vapply", "map", "map_chr", "walk")
_Arguments = list[tuple[str, Node]]


class _RParser(ExpressionParser):
    blank = lazy_regex(r"(?:[ \t]+|#[^\n]*)*+")
    operator = lazy_regex(r"<<?-|->>?|\|>|%[^%\s]{0,4}%|[=!<>]=|\|\|?|&&?|[-+*/^<>=~:]")
    levels = _LEVELS

    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self._library = models.Library("r", text)
        self._defined = set(_DEFINITION.findall(text))
        self._in_brackets = False

    def program(self) -> Node:
        return self._statements("\0")

    def space(self) -> None:
        self.take(_LINES if self._in_brackets else self.blank)

    def _statements(self, closer: str) -> Node:
        outer, self._in_brackets = self._in_brackets, False
        statements = []
        while self.take(_LINES) and self.more() and not self.skip(closer):
            start = self.at
            if not self.skip(";"):
                statements.append(self.expression())
            self.at = max(self.at, start + 1)
        self._in_brackets = outer
        return Block(tuple(statements))

    def _arguments(self, closer: str) -> _Arguments:
        outer, self._in_brackets = self._in_brackets, True
        given = []
        while self.more() and not self.accept(closer):
            start, label = self.at, self.take(_LABEL)
            value = self.expression()
            if self.at > start:
                given.append((label[1] if label else "", value))
            if not self.accept(","):
                self.accept(closer)
                break
        self._in_brackets = outer
        return given

    def expression(self, above: int = 0) -> Node:
        self.take(_LINES)
        return super().expression(above)

    def combine(self, operator: str, parts: Sequence[Node], start: int) -> Node:
        span = self.span_from(start)
        if operator in ("|>", "%>%"):
            steps = (ir.Assign(Name("."), part, local=True) for part in parts[:-1])
            return Block((*steps, parts[-1]))
        if _LEVELS[operator] > _LEVELS["->"]:
            return models.operation(
                {"+": "plus", "%||%": "||", "|": "||", "&": "&&"}.get(operator, operator), parts, span
            )
        *targets, value = parts[::-1] if operator.startswith("-") else parts
        for target in targets:
            if isinstance(value, ir.Function) and isinstance(target, Name):
                value = value._replace(name=target.name)
            value = self._library.assign(target, value, operator not in ("<<-", "->>"), span)
        return value

    def operand(self) -> Node:
        start = self.at
        is_piped = self.text[max(0, start - 200) : start].rstrip().endswith(("|>", "%>%"))
        if self.skip("!"):
            return models.negated(self.expression(_LEVELS["&&"]))
        node = self._term()
        while self.more():
            if self.skip("("):
                node = self._call(
                    node, [*([("", Name("."))] if is_piped else []), *self._arguments(")")], start
                )
            elif self.skip("["):
                is_double = self.skip("[")
                keys = tuple(value for _, value in self._arguments("]]" if is_double else "]"))
                node = _indexed(node, self._library.key(keys[0]) if len(keys) == 1 else ir.Items(keys))
            elif (self.skip("$") or self.skip("@")) and (field := self.take(_NAME)):
                node = ir.Member(node, self._library.key(Text(field[1] or field[2] or "")))
            else:
                break
        return node

    def _term(self) -> Node:
        start = self.at
        if found := self.take(_STRING):
            return spelt(unescape(found[2]), found[2], found.span())
        if self.skip("{"):
            return self._statements("}")
        if self.skip("("):
            return ir.Either(tuple(value for _, value in self._arguments(")")))
        if not (found := self.take(_NAME)):
            return OPAQUE
        name = found[1] or found[2] or "function"
        if name in ("function", "if", "while", "for", "repeat"):
            return self._control(name, start)
        if name in ("next", "break"):
            return ir.CONTINUE
        return Text(name) if name[0].isdigit() or name in ("TRUE", "FALSE") else Name(name)

    def _control(self, keyword: str, start: int) -> Node:
        self.space()
        loop = self.take(_LOOP_HEAD) if keyword == "for" else None
        head = self._arguments(")") if loop or self.skip("(") else []
        body = self.expression()
        if keyword == "function":
            params = tuple(ir.Assign(Name(label), value) if label else value for label, value in head)
            return ir.Function("", params, lambda: ir.Return(body), (start, self.at))
        test = head[0][1] if head else NOTHING
        if loop:
            return ir.Each(Name(loop[1]), test, body)
        return ir.Branch(test, body, self.expression() if self.take(_ELSE) else NOTHING)

    def _is_modelled(self, node: Node) -> bool:
        return (
            isinstance(node, Name) and node.name not in self._defined and models.has_function("r", node.name)
        )

    def _call(self, callee: Node, given: _Arguments, start: int) -> Node:
        span = self.span_from(start)
        plain = tuple(value for label, value in given if not label)
        named = tuple((label, value) for label, value in given if label)
        name = callee.name if isinstance(callee, Name) and callee.name not in self._defined else ""
        if name == "return":
            return ir.Return(ir.Either(plain))
        if name in ("c", "list", "data.frame"):
            pairs = ((Text(label) if label else None, value) for label, value in given)
            return self._library.fields(pairs) if named else ir.Items(plain)
        if name in ("paste", "paste0"):
            glue = dict(named).get("sep", Text(" " if name == "paste" else ""))
            return ir.join([piece for part in plain for piece in (glue, part)][1:])
        if name in _MAPS and len(plain) > 1 and self._is_modelled(plain[1]):
            # A library's function has a model only where it is called.
            each = self._call(plain[1], [("", one) for one in (Name("."), *plain[2:])], start)
            return ir.Each(Name("."), plain[0], each)
        if name == "cat" and "file" in dict(named):
            name, plain = "write", (ir.join(plain),)
        in_order = vocabulary.table("r")["words"]["in_order"].split()
        rest = [(Text(label), value) for label, value in named if label not in in_order]
        args = (*plain, *(value for label, value in named if label in in_order))
        args += (self._library.fields(rest),) if rest else ()
        if pattern := dict(named).get("pattern"):
            listing = self._library.function(name, args, span) or ir.Call(callee, plain, span, named)
            return ir.Each(Name("."), listing, ir.Branch(ir.Test((Name("."), pattern)), Name("."), NOTHING))
        return self._library.function(name, args, span) or ir.Call(callee, plain, span, named)


def _indexed(base: Node, key: Node) -> Node:
    """An index that is a test, as in `x[grepl("^APP_", names(x))]`, sifts what it indexes."""
    if isinstance(key, ir.Test) and isinstance(base, Name):
        return ir.Each(base, base, ir.Branch(key, base, NOTHING))
    return ir.Member(base, key)


LANGUAGE = Language(
    lambda text, budget: _RParser(text, budget).program(),
    extensions="r",
    labels="rscript",
    typical_line=r"library\(\w+\)",
    programs="rscript",
    code_option="-e",
    keywords=models.ListedKeywords("r"),
)
