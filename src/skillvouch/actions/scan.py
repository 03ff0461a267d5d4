"""`scan`: looking for attacks in any folders, or at a git URL. It needs no lock."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skillvouch.actions.judging import (
    DEFAULTS,
    Opinion,
    RunOptions,
    judged,
    name_clashes,
    read_again,
    stream_verdicts,
    without_excluded,
)
from skillvouch.actions.report import Report
from skillvouch.actions.unasked import with_unasked
from skillvouch.actions.waive import stale_waivers
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import key_of
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.pipeline import advice
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import units_under
from skillvouch.trust.checks import fails_scan
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Unit
from skillvouch.units.walk import find_units

_SUBMODULES = "Submodules were not fetched. To cover them, clone with them and scan the folder."


def scan(
    project: Project,
    paths: Sequence[str] = (),
    options: RunOptions = DEFAULTS,
    opinion: Opinion | None = None,
) -> Report:
    units, warnings = _units(project, paths)
    judge = Judge(project, None, use_cache=options.use_cache)
    verdicts = judged(judge, units, options)
    if opinion:
        verdicts = [opinion(verdict, read_again(judge, verdict)) for verdict in verdicts]
    # A stranger's own skillvouch.toml must not be able to hide what their settings run.
    excluded = judged(judge, _excluded_settings(project, paths, units), options) if warnings else []
    first = next(filter(fails_scan, verdicts), None)
    report = Report(
        "scan",
        project,
        verdicts,
        ok=first is None,
        headline="Scanned" if verdicts else "No skills or other files that agents load were found here.",
        warnings=warnings + name_clashes(verdicts) + stale_waivers(project, verdicts, every_unit=not paths),
        next_step=advice.remedy(project, first) if first else "",
    )
    return with_unasked(report, paths, excluded)


def scan_each(project: Project, paths: Sequence[str], options: RunOptions = DEFAULTS) -> Iterator[Verdict]:
    """Like `scan`, but each verdict is given as it is reached, and none is kept."""
    judge = Judge(project, None, use_cache=options.use_cache)
    return stream_verdicts(judge, _units(project, paths)[0], options)


class Target(NamedTuple):
    project: Project
    paths: list[str]
    warnings: tuple[str, ...] = ()
    """What the source has and the copy lacks."""

    def noted_in(self, report: Report) -> Report:
        return report._replace(warnings=[*self.warnings, *report.warnings])


@contextmanager
def open_target(project: Project, paths: list[str], ref: str = "") -> Iterator[Target]:
    """What to scan: the paths given or, for a URL, a copy that lasts for the block."""
    if ref or any(":" in path for path in paths):
        from skillvouch.actions.install.source import foreign_project, open_source
        from skillvouch.lock.urls import looks_like_url

        if ref or any(map(looks_like_url, paths)):
            if len(paths) != 1:
                raise SkillvouchError(
                    "A git source is scanned on its own.", "Give one URL and no other path."
                )
            with open_source(paths[0], ref, project) as source:
                has_submodules = os.path.lexists(os.path.join(source.folder, ".gitmodules"))
                warnings = (*source.warnings, *([_SUBMODULES] if has_submodules else ()))
                yield Target(foreign_project(source.folder, project), [source.folder], warnings)
            return
    yield Target(project, paths)


def _excluded_settings(project: Project, paths: Sequence[str], kept: list[Unit]) -> list[Unit]:
    return [unit for unit in _all_units(project, paths) if unit.traits.configures_agent and unit not in kept]


def _units(project: Project, paths: Sequence[str]) -> tuple[list[Unit], list[str]]:
    units = _all_units(project, paths)
    kept, warnings = without_excluded(project, units)
    # Whoever names an excluded sample wants it scanned.
    return (units, []) if paths and not kept else (kept, warnings)


def _all_units(project: Project, paths: Sequence[str]) -> list[Unit]:
    if not paths:
        return project.units()
    units, given = units_under(project, paths), set(map(os.path.realpath, paths)) - {project.root}
    # A clone that is itself one skill or plugin is also a project, whose settings an agent would load.
    folders = [unit.location for unit in units if unit.location in given and not unit.is_file]
    settings = [unit for folder in folders for unit in _settings_of_clone(project, folder)]
    return list({unit.location: unit for unit in (*units, *settings)}.values())


def _settings_of_clone(project: Project, folder: str) -> Iterator[Unit]:
    def key(path: str) -> str:
        return path and key_of(project.root, os.path.join(folder, path))

    for unit in find_units(folder, [folder]):
        if unit.traits.configures_agent:
            via = tuple((key(link), target) for link, target in unit.via)
            yield unit._replace(path=key(unit.path), alias=key(unit.alias), via=via)
