"""What the actions share: choosing the units that a command names, judging them, and warning about them."""

import os
import posixpath
from collections.abc import Callable, Container, Iterable, Iterator

from skillvouch.actions.lock_scope import lock_hints
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.batch import judge_all, with_nested
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import Selector
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Snapshot, Unit


class RunOptions(NamedTuple):
    """How units are judged. None of this changes a verdict."""

    use_cache: bool = True
    jobs: int | None = None
    progress: Callable[[Iterator[Verdict], int], Iterator[Verdict]] | None = None
    """Is given the verdicts and their number, and passes each on as it is reached."""


DEFAULTS = RunOptions()

Opinion = Callable[[Verdict, Snapshot], Verdict]
"""What `--judge` does to a verdict."""


def chosen_units(
    project: Project, lock: Lock, queries: Iterable[str] | None, *, as_locked: bool = True
) -> tuple[list[Unit], list[str]]:
    """The units that were named, or all, with their nested skills; and a warning if any are excluded.

    `as_locked=False` gives the units to lock. One that needs no lock is among them only if it was named.
    """
    units = project.units(lock, as_locked=as_locked, also=queries or ())
    named: set[Unit] = set()
    if queries:
        selector = Selector(project, units)
        units, named = with_nested(selector.many(queries), units), selector.each_named(queries)
    if as_locked:
        # The gate refuses an excluded instruction file too, and sends the user here to see why.
        return without_excluded(project, units, {unit for unit in named if unit.traits.is_ambient})
    hints = [] if queries else lock_hints(project, lock, without_excluded(project, units)[0])
    units, warnings = without_excluded(project, [u for u in units if u in named or project.locks(u, lock)])
    return units, warnings + hints


def without_excluded(
    project: Project, units: list[Unit], wanted: Container[Unit] = ()
) -> tuple[list[Unit], list[str]]:
    kept = [unit for unit in units if unit in wanted or not project.excludes(unit)]
    excluded = len(units) - len(kept)
    return kept, [f"Not checked: {excluded} excluded by skillvouch.toml."] if excluded else []


def submodule_advice(project: Project, lock: Lock, verdicts: Iterable[Verdict]) -> str:
    """What to do first, if locked files are missing because a submodule is not checked out."""
    units = [v.unit for v in verdicts if any(mismatch.state == "missing" for mismatch in v.integrity)]
    if not units:
        return ""
    from skillvouch.lock.submodules import absent_submodules

    absent = absent_submodules(project.root, units, lock)
    return " ".join(submodule.advice for submodule, inside in absent.items() if inside)


def read_again(judge: Judge, verdict: Verdict) -> Snapshot:
    """The bytes that were judged. They are not kept, since a large project's would not fit in memory."""
    if not verdict.results.digest:
        # Checking it failed, so no bytes were judged.
        return Snapshot(verdict.unit, {}, {}, complete=False)
    snapshot = judge.snapshot(verdict.unit)
    if not Entry.of(snapshot).same_content(verdict.results.current):
        raise SkillvouchError(f"{verdict.path} changed after it was checked.", "Run the command again.")
    return snapshot


def stream_verdicts(judge: Judge, units: list[Unit], options: RunOptions) -> Iterator[Verdict]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return judge_all(judge, units, jobs=options.jobs or cores)


def judged(judge: Judge, units: list[Unit], options: RunOptions = DEFAULTS) -> list[Verdict]:
    """Verdicts in path order."""
    with judge.in_one_pass(len(units)):
        verdicts = stream_verdicts(judge, units, options)
        if options.progress:
            verdicts = options.progress(verdicts, len(units))
        return sorted(verdicts, key=lambda verdict: verdict.path)


def name_clashes(verdicts: Iterable[Verdict]) -> list[str]:
    """A warning for each name that different skills in one folder of skills answer to."""
    claims: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.kind == "skill" and verdict.results.current.is_present:
            # Some agents go by the frontmatter's name, some by the folder's, and some ignore letter case.
            for name in {verdict.name.casefold(), verdict.unit.default_name.casefold()}:
                claims.setdefault((posixpath.dirname(verdict.path), name), []).append(verdict)
    return [
        f"{' and '.join(rival.path for rival in rivals)} answer to the same name, so an agent may load "
        "either for it. Give each its own `name`."
        for _, rivals in sorted(claims.items())
        if len({rival.results.digest for rival in rivals}) > 1
    ]
