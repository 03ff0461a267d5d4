"""`lock` after a git conflict in the lock: joining both sides' approvals, and approving nothing new."""

import os

from skillvouch.actions.judging import DEFAULTS, RunOptions, chosen_units, judged
from skillvouch.actions.report import Report
from skillvouch.base.errors import LockError
from skillvouch.base.files import exclusive
from skillvouch.lock.backup import Backup
from skillvouch.lock.lockfile import LOCK_NAME
from skillvouch.lock.merge import Sides, conflict_sides, has_conflict
from skillvouch.lock.writer import write_lock
from skillvouch.pipeline.advice import argument, quoted, remedy
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Verdict


def merge_lock(project: Project) -> Sides | None:
    """Replace a lock that has conflict markers by the merge of its sides. None if it has none."""
    path = project.lock_path
    if not has_conflict(path):
        return None
    with exclusive(path):
        sides = conflict_sides(path, absolute_keys=project.user)
        if sides is None:
            raise LockError(
                f"{path} has merge conflict markers, but git no longer has the two sides.",
                "Do the merge again, or check the lock out from a commit without them.",
            )
        # It may hold a resolution that someone began by hand.
        Backup().copy(os.path.realpath(path), LOCK_NAME)
        write_lock(path, sides.merged(), absolute_keys=project.user)
    return sides


def merge_report(project: Project, sides: Sides, options: RunOptions = DEFAULTS) -> Report:
    """The units on which the two sides differed, judged against the merged lock."""
    lock, differing = project.lock(), sides.differing
    units = [unit for unit in chosen_units(project, lock, None)[0] if unit.path in differing]
    verdicts = judged(Judge(project, lock, use_cache=options.use_cache), units, options)
    unmerged = [path for path in differing if path in lock and lock[path].unmerged]
    dropped = [path for path in differing if path not in lock]
    kept = [path for path in differing if path not in (*unmerged, *dropped)]
    groups = {"kept": kept, "removed": dropped, "changed on both sides": unmerged}
    counts = ", ".join(f"{len(paths):,} {label}" for label, paths in groups.items() if paths)
    refused = [verdict for verdict in verdicts if verdict.refused]
    return Report(
        "lock",
        project,
        verdicts,
        ok=not refused,
        headline=f"Merged the lock{f': {counts}' if counts else ''}. Nothing new was approved.",
        next_step=_next_step(project, refused, unmerged),
        fields={"added": [], "renewed": [], "pruned": dropped, "merged": kept, "unmerged": unmerged},
    )


def by_name_advice(project: Project, unmerged: list[str]) -> str:
    names = " ".join(argument(project, path) for path in unmerged)
    review, lock = (project.command(f"{verb} {names}") for verb in ("diff", "lock"))
    return f"Resolve the files and review them with `{review}`, then run `{lock}`."


def _next_step(project: Project, refused: list[Verdict], unmerged: list[str]) -> str:
    if unmerged:
        return by_name_advice(project, unmerged)
    if refused:
        return remedy(project, refused[0])
    return f"Run `git add {quoted(os.path.relpath(os.path.realpath(project.lock_path)))}`, and go on in git."
