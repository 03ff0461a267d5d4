"""Many units to their verdicts, in parallel when that pays."""

from collections.abc import Iterable, Iterator

from skillvouch.base.paths import is_within
from skillvouch.pipeline.judge import Judge
from skillvouch.trust.verdict import Policy, Results, Verdict, decide_all
from skillvouch.units.model import Unit

# Starting workers costs about as much as scanning this many units, or hashing that many.
_WORTH_SCANNING_IN_PARALLEL = 24
_WORTH_HASHING_IN_PARALLEL = 1000


def judge_all(
    judge: Judge, units: Iterable[Unit], policy: Policy | None = None, *, jobs: int = 1
) -> Iterator[Verdict]:
    """Verdicts as they are reached: in path order, but a unit after those nested in it.

    Pass the nested units too (see `with_nested`): a skill's verdict depends on theirs.
    """
    policy = policy or judge.project.policy()
    ordered = sorted(units, key=lambda unit: (unit.path == ".", [*unit.path.split("/"), "\U0010ffff"]))
    return decide_all(_results(judge, ordered, jobs), policy)


def with_nested(chosen: Iterable[Unit], units: Iterable[Unit]) -> list[Unit]:
    """The chosen units, and the skills inside the chosen skills."""
    wanted = set(chosen)
    holders = [unit.location for unit in wanted if unit.traits.nests and unit.nested]
    return [
        unit
        for unit in units
        if unit in wanted or (unit.traits.nests and any(is_within(unit.location, at) for at in holders))
    ]


def _results(judge: Judge, units: list[Unit], jobs: int) -> Iterator[Results]:
    for done, unit in enumerate(units):
        # After a first miss the rules are loaded, and forked workers start with them.
        mostly_missing = judge.cache_misses * 4 > done
        worth_it = _WORTH_SCANNING_IN_PARALLEL if mostly_missing else _WORTH_HASHING_IN_PARALLEL
        if jobs > 1 and done and len(units) - done >= worth_it:
            from skillvouch.pipeline.workers import judge_in_parallel

            yield from judge_in_parallel(judge, units[done:], jobs, scanning=mostly_missing)
            return
        yield judge(unit)
