"""`skillvouch.scan`: a private copy of the upload is judged, under the user's own settings alone."""

import os
import stat
from collections.abc import Iterable, Mapping

from skillvouch.actions.upload.members import Member, Rejected, archive_members, file_bytes, folder_members
from skillvouch.actions.upload.unpack import unpack
from skillvouch.base import limits
from skillvouch.base.errors import UnknownUnit
from skillvouch.base.paths import ancestors, key_of, names_git_folder
from skillvouch.base.results import Problem
from skillvouch.lock.bytecode import bytecode_problems
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project, user_config
from skillvouch.trust.settings import for_foreign_source
from skillvouch.trust.verdict import Results, Verdict, decide_all
from skillvouch.units.export import private_folder
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.snapshot import take_snapshot
from skillvouch.units.walk import find_units, with_nesting

Upload = str | os.PathLike[str] | bytes | Mapping[str, bytes]

_BYTES = (bytes, bytearray, memoryview)
_REMEDY = "Upload regular files with distinct, relative names, as a folder or a plain zip or tar archive."


def scan(upload: Upload) -> list[Verdict]:
    """Judge a folder, an archive (its path or its bytes), a Markdown file, or files as `{name: bytes}`.

    The list is in path order and never empty. An upload that cannot be read whole gives one refused verdict.
    """
    path = _path_of(upload)
    name = os.path.basename(os.path.abspath(path)) if os.path.isdir(path) else ""
    with private_folder() as scratch:
        root = os.path.join(scratch, name if name and not names_git_folder(name) else "upload")
        project = Project(root, for_foreign_source(user_config()), foreign=True)
        judge = _UploadJudge(project, None, use_cache=False)
        try:
            results = judge.everything(_copy(upload, path, root), is_one_file=_is_markdown(path))
        except Rejected as rejection:
            problem = Problem._make((*rejection.args, 1, "", _REMEDY))
            results = [judge.results(Snapshot(Unit(".", "skill", root), {}, {}, (problem,), complete=False))]
    verdicts = sorted(decide_all(results, project.policy()), key=lambda verdict: verdict.path)
    return [_relative(verdict, root) for verdict in verdicts]


def _path_of(upload: object) -> str:
    """The path that was given, or "" for an upload in memory. The caller's mistakes are raised."""
    if isinstance(upload, str | os.PathLike):
        if not os.path.exists(path := os.fsdecode(upload)):
            raise UnknownUnit(f"{path[:200]!r} does not exist.", "Give a folder, an archive or a file.")
        return path
    if isinstance(upload, Mapping):
        for name, data in upload.items():
            if not (isinstance(name, str) and isinstance(data, _BYTES)):
                raise TypeError(f"scan() takes {{str: bytes}}, but {name!r} maps to {type(data).__name__}")
    elif not isinstance(upload, _BYTES):
        raise TypeError(f"scan() takes a path, bytes or {{name: bytes}}, not {type(upload).__name__}")
    return ""


def _is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown")) and not os.path.isdir(path)


def _copy(upload: Upload, path: str, root: str) -> list[str]:
    members: Iterable[Member]
    if isinstance(upload, Mapping):
        members = (Member(name, stat.S_IFREG, bytes(data)) for name, data in upload.items())
    elif os.path.isdir(path):
        members = folder_members(path)
    elif _is_markdown(path):
        members = [Member(os.path.basename(path), stat.S_IFREG, file_bytes(path, os.path.basename(path)))]
    else:
        members = archive_members(bytes(upload) if isinstance(upload, _BYTES) else file_bytes(path, "."))
        return unpack(members, root, limits.ARCHIVE_MEMBERS, limits.ARCHIVE_BYTES)
    return unpack(members, root, limits.SOURCE_FILES, limits.SOURCE_BYTES)


class _UploadJudge(Judge):
    def everything(self, files: list[str], *, is_one_file: bool) -> list[Results]:
        """Every unit's results and, as the unit `.`, those of the files that belong to none."""
        root = self.project.root
        # Seen from above, the upload is an installed folder rather than a project, so nothing is skipped.
        found = find_units(os.path.dirname(root), [root], agents_own=True)
        units = [unit._replace(path=key_of(root, unit.location), via=()) for unit in found]
        if is_one_file and not units:
            units = [Unit(key_of(root, files[0]), "command", files[0])]
        results = list(map(self, units))
        places = {unit.location for unit in units}
        if any(places.isdisjoint(ancestors(file)) for file in files):
            rest = self(next(u for u in with_nesting([Unit(".", "skill", root), *units]) if u.path == "."))
            if rest.current.resources or rest.content.findings or not units:
                results.append(rest._replace(unit=rest.unit._replace(nested=())))
        return results

    def snapshot(self, unit: Unit) -> Snapshot:
        snapshot = take_snapshot(unit, self.project.scope(unit)._replace(reads_git=True))
        problems = [*snapshot.problems, *bytecode_problems(snapshot, is_locked=False, is_foreign=True)]
        if snapshot.entry is not None:
            return self.with_references(snapshot._replace(problems=tuple(problems)))
        if not unit.nested:
            problems.append(Problem("missing-frontmatter", ".", "There is no SKILL.md."))
        return snapshot._replace(
            problems=tuple(problems), complete=snapshot.complete and bool(snapshot.files)
        )


def _relative(verdict: Verdict, root: str) -> Verdict:
    """The same verdict without the name of the private folder, which is gone by now."""
    scratch, results = os.path.dirname(root), verdict.results
    location, *nested = (key_of(scratch, place) for place in (results.unit.location, *results.unit.nested))
    findings = tuple(
        found._replace(message=found.message.replace(root + os.sep, "").replace(root, "."))
        for found in verdict.findings
    )
    unit = results.unit._replace(location=location, nested=tuple(nested))
    results = results._replace(unit=unit, content=results.content._replace(findings=findings), bytecode=())
    return verdict._replace(findings=findings, results=results)
