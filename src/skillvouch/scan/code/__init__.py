"""The command rules: what a unit's code does, found by following its data.

Cues decide which sources are worth parsing (cues.py, triage.py). A parser lowers each to one small
model (parsers/, model.py), flow.py walks that model, and effects.py judges what it reads, sends and runs.
"""

from collections.abc import Sequence

from skillvouch.scan.code.cues import Candidates, Cues, triggers
from skillvouch.scan.code.languages import language_of
from skillvouch.scan.code.sources import Hit, Language, Source
from skillvouch.scan.code.triage import suspects, worth_parsing

__all__ = ["Hit", "Language", "Source", "analyse", "language_of", "suspects", "triggers"]


def analyse(sources: Sequence[Source], candidates: Candidates | None = None) -> list[Hit]:
    """Every hit in one unit's code. Code that could not be followed in time is an `over-limit` hit.

    `candidates(text)` gives the indexes of the `triggers()` that may occur in `text`. It may name too
    many; it only saves time, and the hits are the same without it.
    """
    cues = [Cues(source, candidates) for source in sources]
    wanted = worth_parsing(cues)
    if not wanted:
        return []
    from skillvouch.scan.code.unit import UnitFlow

    return UnitFlow(sources, cues).follow(wanted)
