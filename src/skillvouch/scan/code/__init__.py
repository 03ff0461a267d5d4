"""The command rules: what a unit's code does, found by following its data."""

from collections.abc import Callable, Iterable, Sequence

from skillvouch.scan.code.languages import language_of
from skillvouch.scan.code.sources import Hit, Language, Source

__all__ = ["Hit", "Language", "Source", "analyse", "language_of", "triggers"]


def triggers() -> tuple[str, ...]:
    """Case-insensitive ASCII expressions for the prefilter. Code that matches none has no hit."""
    return ()


def analyse(sources: Sequence[Source], candidates: Callable[[str], Iterable[int]] | None = None) -> list[Hit]:
    """Every hit in one unit's code. Code that could not be read in time is an `over-limit` hit.

    `candidates(text)` gives the indexes of the `triggers()` that may match `text`. It may name too
    many; it only saves time, and the hits are the same without it.
    """
    return []
