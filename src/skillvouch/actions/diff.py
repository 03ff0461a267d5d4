"""`diff`: what has changed in each unit since it was locked."""

from collections.abc import Sequence
from typing import NamedTuple

from skillvouch.actions.changes.compare import Change, Reviewer
from skillvouch.actions.judging import DEFAULTS, RunOptions, chosen_units, judged, submodule_advice
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.plugin_updates import UpdateComparer
from skillvouch.pipeline.project import Project
from skillvouch.trust.plugins import is_only_held_back, version_folders
from skillvouch.trust.verdict import Verdict


class Diff(NamedTuple):
    project: Project
    verdicts: list[Verdict]
    changes: list[Change]
    submodule_advice: str


def diff_units(project: Project, queries: Sequence[str] = (), options: RunOptions = DEFAULTS) -> Diff:
    lock = project.lock(required=True)
    judge = Judge(project, lock)
    differing = [v for v in judged(judge, chosen_units(project, lock, queries)[0], options) if v.integrity]
    held_back = [v for v in differing if is_only_held_back(v.integrity)]
    # The plugin's change, which holds these back, is shown under the plugin.
    changed, reviewer = [v for v in differing if not is_only_held_back(v.integrity)], Reviewer(judge)
    changes = [reviewer.between(lock.get(v.path), judge.snapshot(v.unit)) for v in changed]
    own_files = UpdateComparer(project, lock, judge.snapshot).own_files
    updates = {version_folders(v.path, lock[v.path]) for v in held_back}
    for now, was in sorted(updates):
        if now not in (change.path for change in changes):
            # Without a manifest those files are no unit, and only the old folder has them.
            changes.append(
                reviewer.between(lock[now], own_files(now))
                if now in lock
                else reviewer.between_snapshots(own_files(was), own_files(now))
            )
    differing = changed or differing
    return Diff(project, differing, changes, submodule_advice(project, lock, differing))
