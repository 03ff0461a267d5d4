"""What a shell condition compares, so that a filter on file names can be told from no filter."""

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import OPAQUE, Name, Node, Text
from skillvouch.scanner.lazy_regex import lazy_regex

_CHARS = 300
_OR = lazy_regex(r"\|\|| -o ")
_AND = lazy_regex(r"&&| -a ")
_COMPARISON = lazy_regex(
    r"""\s*(?:\[\[? +)?"?\$(?:\{|\(basename "?\$)?(\w+)\S* +(==?|!=|=~) +(\S+)[\s\];]*"""
)
_VARIABLE = lazy_regex(r"\$\{?(\w+)\}?")


def condition(source: str) -> Node:
    if len(source) > _CHARS or "[" not in source:
        return OPAQUE
    options = (ir.Either(tuple(map(_comparison, _AND.split(part))), True) for part in _OR.split(source))
    return ir.Either(tuple(options))


def _comparison(source: str) -> Node:
    found = _COMPARISON.fullmatch(source)
    return ir.Test((Name(found[1]), _pattern(found[3])), found[2] == "!=") if found else OPAQUE


def case_arm(subject: Node, patterns: str) -> Node:
    return ir.Either(tuple(ir.Test((subject, _pattern(one))) for one in patterns.strip("() ").split("|")))


def _pattern(source: str) -> Node:
    pieces = _VARIABLE.split(source.replace('"', "").replace("'", "").strip())
    return ir.join(Name(piece) if index % 2 else Text(piece) for index, piece in enumerate(pieces))
