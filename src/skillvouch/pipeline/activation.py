"""Judging one unit that is about to load. The library, `activate` and the hooks all come through here."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from skillvouch.base.results import Mismatch
from skillvouch.pipeline.batch import with_nested
from skillvouch.pipeline.judge import Judge
from skillvouch.trust.verdict import Policy, Results, Verdict, decide_all
from skillvouch.units.model import Snapshot, Unit


def admit(
    judge: Judge,
    unit: Unit,
    units: Iterable[Unit],
    policy: Policy,
    is_draft: Callable[[Results], bool] | None = None,
) -> tuple[Snapshot, Verdict]:
    """Judge `unit` as it is now, with the skills among `units` that are nested in it.

    The snapshot holds the very bytes that were judged. If the unit may load, its bytecode caches are gone.
    Only the hooks give `is_draft`, which is asked about each unit that differs from the lock.
    """
    snapshot, own = judge.read(unit)
    nested = with_nested([unit], units) if unit.nested else []
    everything = [*(judge(inner) for inner in nested if inner != unit), own]
    drafts = [results for results in everything if is_draft and results.integrity and is_draft(results)]
    verdict = _verdict_of(unit, everything, _with_drafts(policy, drafts))
    if not verdict.refused and any(results.bytecode for results in everything):
        cleared = list(map(_without_bytecode, everything))
        # A draft does not excuse a cache that stays, since nothing has scanned that.
        drafts = [results for results in drafts if results._replace(bytecode=()) in cleared]
        verdict = _verdict_of(unit, cleared, _with_drafts(policy, drafts))
    return snapshot, verdict


def _with_drafts(policy: Policy, drafts: list[Results]) -> Policy:
    locations = frozenset(results.unit.location for results in drafts)
    return policy if locations == policy.drafts else policy._replace(drafts=locations)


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
