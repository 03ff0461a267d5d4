"""Makefiles. Make's variables are expanded, and each line of a recipe is then run as shell code."""

import re

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import OPAQUE, Block, Name, Node, Text
from skillvouch.scanner.code.languages.cursor import Cursor
from skillvouch.scanner.code.languages.language import Language
from skillvouch.scanner.lazy_regex import lazy_regex

_LINE = lazy_regex(r"(?:[^\n\\]+|\\.?)++", re.DOTALL)
_ASSIGNMENT = lazy_regex(r" *(?:(?:export|override) +)*([\w.-]+)[ \t]*(:{0,3}|[+?!])=[ \t]*")
_DEFINE = lazy_regex(r" *define +([\w.-]+)[^\n]*")
_DEFINE_END = lazy_regex(r"(?m)^ *endef\b|\Z")
_INCLUDE = lazy_regex(r" *[-s]?include +")
_DIRECTIVE = lazy_regex(r" *(?:ifn?(?:eq|def)|else|endif|export|unexport|vpath)\b")
_RULE = lazy_regex(r"([^\s:#'\"|][^:#'\"|\n]*+)::?(?!//)[ \t]*+([^;#\n]*+);?")
_PREFIXES = lazy_regex(r"[\s@+-]*")
_PLAIN = lazy_regex(r"[^$(){},]+")
_REFERENCE = lazy_regex(r"\$(?:[({]([\w.@<^-]+)[)}]|([^({$]))")
_FUNCTION = lazy_regex(r"\$([({])(?:([a-z-]+)[ \t]+)?")
_LINE_PREFIX = lazy_regex(r"(?<!\\)\n[ \t]*+[@+-]+")
_RUNS_EXPANSION = lazy_regex(r"\beval\b|(?:sh|(?:SHELL|SH)[)}]) +-\w*c\b|\| *(?:ba|z)?sh\b")
_COMMENT = Text(f"\n# {ir.HOLE}")
_KEEPS_TEXT = ("strip", "wildcard", "realpath", "abspath", "sort", "firstword", "lastword", "value")


class _MakeParser(Cursor):
    def makefile(self) -> Node:
        variables: list[Node] = [ir.Assign(Name("RM"), Text("rm -f"))]
        recipes: list[Node] = []
        one_shell = ".ONESHELL" in self.text
        while line := _LINE.search(self.text, self.at):
            self.budget.spend(10)
            self.at, end = line.span()
            if found := self.take(_DEFINE):
                closing = _DEFINE_END.search(self.text, self.at)
                body_end, end = closing.span() if closing else (end, end)
                variables.append(_defined(Name(found[1]), self._expanded(body_end), (line.start(), end)))
            elif found := self.take(_ASSIGNMENT):
                variables.append(self._assignment(found, end))
            elif self.take(_INCLUDE):
                variables.append(ir.Command((Text("source"), self._expanded(end)), line.span()))
            elif self.take(_DIRECTIVE):
                variables.append(self._expanded(end))
            elif not line[0].lstrip().startswith("#"):
                if rule := self.take(_RULE):
                    recipes += self._automatic(rule)
                while (
                    one_shell
                    and self.text.startswith("\n\t", end)
                    and (more := _LINE.match(self.text, end + 1))
                ):
                    end = more.end()
                recipes.append(self._recipe(end))
            self.at = max(end, line.end())
        # Twice, since a variable or a recipe may use what is made further down.
        return Block((*variables, *variables, *recipes, *recipes))

    def _assignment(self, head: re.Match[str], end: int) -> Node:
        name, span = Name(head[1]), (head.start(), end)
        comment = self.text.find(" #", self.at, end)
        end = end if comment < 0 or "$(shell" in self.text[self.at : comment] else comment
        value = self._expanded(self.at + len(self.text[self.at : end].rstrip()))
        if head[2] == "!":
            value = _shell(value, span)
        elif head[2] == "+":
            value = ir.Join((name, Text(" "), value))
        elif head[2] == "?":
            value = ir.Either((value, name))
        return _defined(name, value, span)

    def _automatic(self, rule: re.Match[str]) -> list[Node]:
        resume, values = self.at, []
        for group in (1, 2):
            self.at = rule.start(group)
            values.append(self._expanded(self.at + len(rule[group].rstrip())))
        self.at = resume
        return [ir.Assign(Name(name), values[name != "@"]) for name in "@<^"]

    def _recipe(self, end: int) -> Node:
        if prefix := _PREFIXES.match(self.text, self.at, end):
            self.at = prefix.end()
        span = self.at, end
        if self.at >= end:
            return ir.NOTHING
        is_all_code = _RUNS_EXPANSION.search(self.text[self.at : end])
        line = self._expanded(end)
        # The comment makes it a line with values in it: a decoded argument does not make it decoded code.
        return _shell(
            line if is_all_code or not isinstance(line, ir.Join) else ir.join((line, _COMMENT)), span
        )

    def _expanded(self, end: int, stops: str = "") -> Node:
        parts: list[Node] = []
        depth = 0
        while self.at < end and self.more() and (depth or self.peek() not in stops):
            if found := _PLAIN.match(self.text, self.at, end):
                self.at = found.end()
                parts.append(Text(_LINE_PREFIX.sub("\n", found[0])))
            elif self.skip("$$"):
                parts.append(Text("$"))
            elif found := self.take(_REFERENCE):
                parts.append(Name(found[1] or found[2]))
            elif found := self.take(_FUNCTION):
                parts.append(self._function(found, end))
            else:
                depth = max(0, depth + (self.peek() in "({") - (self.peek() in ")}"))
                parts.append(Text(self.peek()))
                self.at += 1
        return ir.join(parts)

    def _function(self, head: re.Match[str], end: int) -> Node:
        self.budget.descend(4, 10)
        closer = ")" if head[1] == "(" else "}"
        stops = closer if head[2] == "shell" else f",{closer}"
        args = [self._expanded(end, stops)]
        while self.at < end and self.skip(","):
            args.append(self._expanded(end, stops))
        self.skip(closer)
        self.budget.ascend(4)
        return _applied(head[2], args, (head.start(), self.at))


def _defined(name: Name, value: Node, span: ir.Span) -> Node:
    """A variable, and the function that `$(call ...)` makes of it."""
    function = ir.Function(name.name, (), lambda: ir.Return(value), span)
    return Block((ir.Assign(Name(f"call {name.name}"), function), ir.Assign(name, value, span=span)))


def _applied(function: str | None, args: list[Node], span: ir.Span) -> Node:
    first, *rest = args
    if function == "shell":
        return _shell(first, span)
    if function == "file" and isinstance(first, Text | ir.Join):
        return _shell(ir.join((Text("cat "), first)), span)
    if function == "call" and isinstance(first, Text):
        return ir.Call(Name(f"call {first.text.strip()}"), tuple(rest), span)
    if function == "foreach" and isinstance(first, Text) and len(rest) > 1:
        words = ir.method(rest[0], "split", (), span)
        return ir.Each(Name(first.text.strip()), words, rest[1])
    if function in ("addprefix", "addsuffix") and rest:
        words = ir.method(rest[0], "split", (), span)
        return ir.Join((first, words) if function == "addprefix" else (words, first))
    if function in ("if", "or"):
        return ir.Either((ir.Test((first,)), *rest) if function == "if" else tuple(args))
    return first if function in _KEEPS_TEXT else ir.method(OPAQUE, "expand", tuple(args), span)


def _shell(code: Node, span: ir.Span) -> Node:
    return ir.Subshell(ir.Command((Text("eval"), code), span))


def _lower(text: str, budget: Budget) -> Node:
    return _MakeParser(text, budget).makefile()


LANGUAGE = Language(
    _lower,
    extensions="mk",
    labels="makefile gnumakefile make mak",
    typical_line=r"\.PHONY:",
    programs="",
    code_option="",
    family="commands",
    keywords={
        "home": [r"\$\(home\)(?!/\.?[a-ce-oq-z$])"],
        "delete": [r"\$\(rm\)"],
        "evaluate": [r"\$\(shell\)"],
        "secret": [r"shell env\b"],
    },
)
