"""The command rules: what a unit's code does, found by following its data.

Cues decide which sources are worth parsing (cues.py, triage.py). A parser lowers each to one small
model (parsers/, model.py), flow.py walks that model, and effects.py judges what it reads, sends and runs.
"""

import math
from collections.abc import Sequence

from skillvouch import limits
from skillvouch.scan.code.cues import Candidates, Cues, triggers, triggers_in
from skillvouch.scan.code.deadline import Deadline
from skillvouch.scan.code.languages import language_of
from skillvouch.scan.code.sources import OUT_OF_TIME, Hit, Language, Source
from skillvouch.scan.code.triage import suspects, worth_parsing

__all__ = ["Candidates", "Hit", "Language", "Source", "analyse", "language_of", "suspects", "triggers"]


def analyse(
    sources: Sequence[Source], candidates: Candidates = triggers_in, seconds: float = math.inf
) -> list[Hit]:
    """Every hit in one unit's code. Code that could not be followed in time is an `over-limit` hit.

    `candidates(text)` gives the indexes of the `triggers()` that may occur in a lower-case `text`. It may
    name too many; it only saves time, and the hits are the same without it. `seconds` bounds the whole.
    """
    deadline = Deadline(limits.SECONDS_PER_FILE, seconds)
    cues = [Cues(source, candidates) for source in sources]
    wanted = []
    for index, own in enumerate(cues):
        if deadline.passed():
            return [Hit("over-limit", index, 0, 0, OUT_OF_TIME)]
        if worth_parsing(own, cues):
            wanted.append(index)
    if not wanted:
        return []
    from skillvouch.scan.code.unit import UnitFlow

    return UnitFlow(sources, cues, deadline).follow(wanted)
