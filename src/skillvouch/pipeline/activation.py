"""Judging one unit that is about to load. The library, `activate` and the hooks all come through here."""

import os
from collections.abc import Iterable
from contextlib import suppress

from skillvouch.base.results import Mismatch
from skillvouch.pipeline.batch import with_nested
from skillvouch.pipeline.judge import Judge
from skillvouch.trust.verdict import Policy, Results, Verdict, decide_all
from skillvouch.units.model import Snapshot, Unit


def admit(judge: Judge, unit: Unit, units: Iterable[Unit], policy: Policy) -> tuple[Snapshot, Verdict]:
    """Judge `unit` as it is now, with the skills among `units` that are nested in it.

    The snapshot holds the very bytes that were judged. If the unit may load, its bytecode caches are gone.
    """
    snapshot, own = judge.read(unit)
    everything = [*(judge(inner) for inner in with_nested([unit], units) if inner != unit), own]
    verdict = _verdict_of(unit, everything, policy)
    if not verdict.refused and any(results.bytecode for results in everything):
        verdict = _verdict_of(unit, map(_without_bytecode, everything), policy)
    return snapshot, verdict


def _verdict_of(unit: Unit, everything: Iterable[Results], policy: Policy) -> Verdict:
    return next(verdict for verdict in decide_all(everything, policy) if verdict.unit == unit)


def _without_bytecode(results: Results) -> Results:
    """Python would run a cache in place of the verified source, so one that stays is a mismatch."""
    stuck = []
    for path in results.bytecode:
        try:
            with suppress(FileNotFoundError):
                os.unlink(path)
        except OSError as error:
            name = os.path.relpath(path, results.unit.folder).replace(os.sep, "/")
            stuck.append(
                Mismatch(name, "untracked", f"This bytecode cache cannot be cleared: {error.strerror}.")
            )
        with suppress(OSError):
            os.rmdir(os.path.dirname(path))
    return results._replace(integrity=(*results.integrity, *stuck), bytecode=())
