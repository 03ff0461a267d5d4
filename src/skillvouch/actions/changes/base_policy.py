"""Holding a change to the policies of its base commit, wherever it moves the project or puts its files."""

import os
import posixpath
from collections.abc import Iterable, Mapping

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import Repository, TreeFile
from skillvouch.base.paths import is_within, posix_name, prefixes
from skillvouch.config import CONFIG_NAME, Config
from skillvouch.lock.lockfile import LOCK_NAME
from skillvouch.lock.submodules import absent_submodules
from skillvouch.pipeline.project import Project
from skillvouch.trust.policy import shipped_runtime_violations
from skillvouch.trust.verdict import Verdict, with_violations

# Git's id for an empty file, such as a `.gitkeep`, with SHA-1 and with SHA-256.
_EMPTY = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


def configs_left_behind(repository: Repository, base_files: Iterable[str], root: str) -> list[str]:
    """The configs that governed the working directory at the base, other than that of today's `root`."""
    here = os.path.realpath(".")
    start = here if is_within(here, root) else root
    marks = [path for path in base_files if posixpath.basename(path) in (CONFIG_NAME, LOCK_NAME)]
    # The change may have turned a project's folder into a link.
    places = {path: os.path.realpath(os.path.join(repository.top, os.path.dirname(path))) for path in marks}
    around = {path: place for path, place in places.items() if is_within(start, place)}
    nearest = max((len(at) for path, at in around.items() if path.endswith(LOCK_NAME)), default=0)
    own = posix_name(repository.relative(os.path.join(root, CONFIG_NAME)))
    return [p for p, at in around.items() if p.endswith(CONFIG_NAME) and len(at) >= nearest and p != own]


def require_changed_submodules(
    project: Project, verdicts: list[Verdict], repository: Repository, base_files: Mapping[str, TreeFile]
) -> None:
    """An empty folder would pass every policy, whatever the commit that the change points it to holds."""
    units = [verdict.unit for verdict in verdicts]
    for submodule in absent_submodules(project.root, units, {}) if project.config.policies else ():
        was = base_files.get(posix_name(repository.relative(submodule.folder)))
        if submodule.parent == repository and not (was and was.id == submodule.commit):
            message = f"The change points {submodule.path} to files that the policy cannot be checked on."
            raise SkillvouchError(message, submodule.advice)


def with_shipped_runtime(
    verdicts: list[Verdict], config: Config, repository: Repository, base_files: Mapping[str, TreeFile]
) -> list[Verdict]:
    """Refuse units in whose runtime paths the change commits files, where signatures are needed."""
    head = any(config.for_unit(verdict.path).runtime for verdict in verdicts) and repository.commit("HEAD")
    if not head:
        return verdicts
    changed = [
        path
        for path, file in repository.tree(head).items()
        if file != base_files.get(path) and file.id not in _EMPTY and not path.endswith("/.gitignore")
    ]

    def held(verdict: Verdict) -> Verdict:
        places = (os.path.join(verdict.unit.folder, name) for name in verdict.results.left_out)
        real = (os.path.join(os.path.realpath(folder), name) for folder, name in map(os.path.split, places))
        left_out = {posix_name(repository.relative(place)) for place in real}
        shipped = [path for path in changed if not left_out.isdisjoint(prefixes(path))] if left_out else []
        return with_violations(verdict, shipped_runtime_violations(config.policies, shipped))

    return list(map(held, verdicts))
