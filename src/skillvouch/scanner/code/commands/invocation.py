"""One command with its arguments, and the parsing of its options."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillvouch.scanner.code.taint.flow import Flow
from skillvouch.scanner.code.taint.values import EMPTY, Value, literal


class Invocation(NamedTuple):
    flow: Flow
    name: str
    args: list[Value]

    def operands(self, *skipped: str) -> list[Value]:
        """The arguments that are neither options nor the values of the `skipped` options."""
        pairs = options(self.args, set(skipped), bundles=self.name == "tar")
        return [arg for option, arg in pairs if not option and (arg.text == "-" or arg.text[:1] != "-")]

    def values(self, *names: str) -> list[Value]:
        return [value for option, value in options(self.args, set(names), self.name == "tar") if option]

    def flag(self, regex: str) -> bool:
        return any(re.fullmatch(regex, arg.text) for arg in self.args)


def options(
    args: Sequence[Value], with_value: set[str], bundles: bool = False
) -> Iterator[tuple[str, Value]]:
    """Pair each of the options in `with_value` with its value. Every other argument is paired with ""."""
    pending = iter(args)
    for arg in pending:
        word = arg.text
        name, equals, _ = word.partition("=")
        # Short options can be bundled, as in `-sSLo file` and `-qO-`.
        last = "-" + word.rstrip("-")[-1:] if bundles and re.fullmatch(r"-[A-Za-z]{2,6}-?", word) else ""
        if equals and name in with_value:
            yield name, arg._replace(texts=tuple(text.partition("=")[2] for text in arg.texts))
        elif word in with_value or (len(word) > 2 and word.lower() in with_value):
            yield word if word in with_value else word.lower(), next(pending, EMPTY)
        elif last in with_value:
            yield last, literal("-") if word.endswith("-") else next(pending, EMPTY)
        else:
            yield "", arg
