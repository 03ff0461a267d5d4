"""Filters as sanitizers: what is picked out by name is not the whole environment, file or folder."""

import re
from collections.abc import Collection, Sequence

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.ir import HOLE, Node
from skillvouch.scanner.code.taint.flow import Closure
from skillvouch.scanner.code.taint.values import UNKNOWN, Value, filtered, is_secret_path, picked
from skillvouch.scanner.code.taint.variables import Variables

_EXTENSION = re.compile(r"\*?\.\w+")
_NESTING = 12


def is_selective(pattern: str) -> bool:
    """Whether a glob, a regex or a piece of a name leaves most names out."""
    text = pattern.lower()[: vocabulary.NAME_CHARS]
    if text.count("/") == 2 and text.startswith("/") and re.search(r"/[gimsuy]*$", text):
        text = text.rpartition("/")[0]
    text = vocabulary.pattern("in_any_name").sub("", text)
    return bool(re.search(r"[a-z]{3}|\.\(?[a-z]", text)) and all(
        re.search("[a-z0-9]", option) for option in text.split("|")
    )


def select(value: Value, wanted: Sequence[str]) -> Value:
    """What is left of a value after a filter that looks for these texts."""
    words = [text.lower()[: vocabulary.NAME_CHARS] for text in wanted if is_selective(text)]
    if not words:
        return value
    if files := [name for word in words for name in (word, f"*{word}") if is_secret_path(name)]:
        value = _listing_only(value, files)
    names = [f"*{word.lstrip('*')}" if _EXTENSION.fullmatch(word) else HOLE for word in words]
    if any(vocabulary.is_a("secret_words", word) for word in words):
        return filtered(value)
    return picked(_listing_only(value, list(dict.fromkeys(names)))).without("variable-names")


def _listing_only(value: Value, names: list[str]) -> Value:
    texts = ([text[:-1] + name for name in names] if text.endswith("*") else [text] for text in value.texts)
    return value._replace(texts=tuple(text for several in texts for text in several))


def select_with(value: Value, predicate: Closure) -> Value:
    """What is left after `filter(predicate)`."""
    params = predicate.function.params
    names = [name for param in params for name in names_in(param)]
    return select(value, wanted_by(predicate.function.body(), True, names, predicate.scope))


def names_in(target: Node) -> tuple[str, ...]:
    parts = target.items if isinstance(target, ir.Items) else (target,)
    return tuple(part.name for part in parts if isinstance(part, ir.Name))


def wanted_by(
    test: Node, holds: bool, subjects: Collection[str], scope: Variables, depth: int = 0
) -> list[str]:
    """What the subjects are known to look like where a condition holds, or where it does not."""
    if depth > _NESTING:
        return []
    match test:
        case ir.Test((inner,), negated):
            return wanted_by(inner, holds != negated, subjects, scope, depth + 1)
        case ir.Return(inner) | ir.Block((inner,)):
            return wanted_by(inner, holds, subjects, scope, depth + 1)
        case ir.Either(options, is_and):
            each = [wanted_by(option, holds, subjects, scope, depth + 1) for option in options]
            return [text for texts in each for text in texts] if is_and == holds or all(each) else []
        case ir.Test(parts, negated):
            test, holds = ir.Test(parts), holds != negated
    texts = _compared(test, subjects, scope) if holds else []
    return list(filter(is_selective, texts))


def _compared(test: Node, subjects: Collection[str], scope: Variables) -> list[str]:
    """What a condition compares its subjects with. A negated part only rules things out."""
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
                texts += (scope.get(name) or UNKNOWN).texts or (HOLE,)
    return texts if tested else []


def is_digest(node: Node) -> bool:
    """A test of a file's digest picks files out as a test of its name does."""
    callee = node.callee if isinstance(node, ir.Call) else None
    return isinstance(callee, ir.Member) and callee.key in (ir.Text("hexdigest"), ir.Text("digest"))


def leaves(body: Node) -> bool:
    """Whether code ends by going on to the next element, or by returning."""
    while isinstance(body, ir.Block) and body.statements:
        body = body.statements[-1]
    return isinstance(body, ir.Return)
