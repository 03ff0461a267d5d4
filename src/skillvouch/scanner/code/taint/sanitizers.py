"""Filters as sanitizers: one setting picked out by name is not the whole environment or file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import HOLE, Node
from skillvouch.scanner.code.taint.flow import Closure, Flow
from skillvouch.scanner.code.taint.values import UNKNOWN, Value, filtered, is_secret_path, picked
from skillvouch.scanner.code.taint.variables import Variables


def select(value: Value, wanted: Sequence[str]) -> Value:
    """What is left of a value after a filter that looks for these texts."""
    words = [text.lower()[: vocabulary.NAME_CHARS] for text in wanted if re.search("[A-Za-z]{3}", text)]
    if not words:
        return value
    if files := [name for word in words for name in (word, f"*{word}") if is_secret_path(name)]:
        value = _listing_only(value, files)
    if any(vocabulary.is_a("secret_words", word) for word in words):
        return filtered(value)
    return picked(_listing_only(value, [HOLE])).without("variable-names")


def _listing_only(value: Value, names: list[str]) -> Value:
    texts = ([text[:-1] + name for name in names] if text.endswith("*") else [text] for text in value.texts)
    return value._replace(texts=tuple(text for several in texts for text in several))


def select_with(value: Value, predicate: Closure) -> Value:
    """What is left after `filter(predicate)`."""
    params = predicate.function.params
    names = [name for param in params for name in names_in(param)]
    return select(value, _wanted(predicate.function.body(), names, predicate.scope))


def names_in(target: Node) -> tuple[str, ...]:
    parts = target.items if isinstance(target, ir.Items) else (target,)
    return tuple(part.name for part in parts if isinstance(part, ir.Name))


def _wanted(test: Node, subjects: Sequence[str], scope: Variables) -> list[str]:
    """What a condition compares its subjects with. A negated one only rules things out."""
    texts: list[str] = []
    tested = False
    pending = [test]
    while pending:
        match pending.pop():
            case (
                ir.Test(parts, False) | ir.Either(parts) | ir.Items(parts) | ir.Block(parts) | ir.Join(parts)
            ):
                pending += parts
            case ir.Call(callee, args):
                pending += args if isinstance(callee, ir.Name) else (callee, *args)
            case ir.Each(_, iterable, ir.Test(parts, False)):
                pending += (
                    iterable,
                    *(part for part in parts if names_in(part) and names_in(part)[0] in subjects),
                )
            case ir.Member(inner) | ir.Return(inner):
                pending.append(inner)
            case ir.Text(text):
                texts.append(text)
            case ir.Name(name) if name in subjects:
                tested = True
            case ir.Name(name) if name not in vocabulary.words("neutral_names"):
                texts += (scope.get(name) or UNKNOWN).texts
    return texts if tested else []


@contextmanager
def inside(flow: Flow, test: Node) -> Iterator[None]:
    """Under `if name.startswith("APP_")`, a loop over the environment holds only a few variables of it."""
    values = flow.scope.values
    before = {name: values[name] for name in flow.loop_names if name in values}
    wanted = _wanted(test, flow.loop_names, flow.scope)
    values.update({name: select(value, wanted) for name, value in before.items()})
    yield
    values.update(before)
