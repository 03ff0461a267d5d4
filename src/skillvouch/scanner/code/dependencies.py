"""Finding the code that may exchange data with code that was too large to analyse."""

from collections.abc import Collection, Sequence

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.keywords import Candidates, Keywords, mentions, stem
from skillvouch.scanner.code.sources import SourceCode
from skillvouch.scanner.text.normalise import lowered

_SOURCES_AND_SINKS = ("secret", "decode", "network", "evaluate")


def connected_to(
    unfinished: Collection[int], sources: Sequence[SourceCode], candidates: Candidates, budget: Budget
) -> dict[int, int]:
    """From each script that has a taint source or a sink to the unfinished one that it is connected to.

    Two are connected when one imports or runs the other, directly or through others.
    """
    texts = [lowered(source.text) + "\n" for source in sources]
    stems = [stem(source.file) if source.whole_file else "" for source in sources]

    def uses(user: int, used: int) -> bool:
        return bool(stems[used]) and mentions(texts[user], stems[used], budget)

    origins = {index: index for index in sorted(unfinished)}
    reached = list(origins)
    for index in reached:
        budget.spend(len(sources) // 4)
        for other in range(len(sources)):
            if other not in origins and (uses(index, other) or uses(other, index)):
                origins[other] = origins[index]
                reached.append(other)
    return {
        index: origins[index]
        for index in reached[len(unfinished) :]
        if any(map(Keywords(sources[index], candidates, budget).has, _SOURCES_AND_SINKS))
    }
