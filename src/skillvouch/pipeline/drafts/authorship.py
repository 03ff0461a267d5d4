"""Who most likely made a unit differ from the lock, so that a refusal can offer the remedy that fits."""

import os
from contextlib import suppress

from skillvouch.base.digests import digest_of
from skillvouch.base.paths import is_under, posix_name
from skillvouch.base.quick_typing import Literal
from skillvouch.lock import store
from skillvouch.lock.entry import Entry
from skillvouch.lock.runtime import is_dependency, is_named_as_state, may_be_state, runtime_path
from skillvouch.trust.verdict import Verdict

Author = Literal["skill", "user", "both", "other"]


def likely_author(verdict: Verdict, locked: Entry | None) -> Author:
    """Work that is not committed is taken for the user's, unless all of it looks like saved state.

    It is "both" if that work lies on top of a commit that nobody approved.
    """
    current, states = verdict.results.current, {mismatch.state for mismatch in verdict.integrity}
    if not current.is_present or states == {"line-endings"}:
        return "other"
    committed, approved = _committed(verdict), locked.resources if locked else {}
    if committed and all(
        held == (current.resources.get(file), file in current.executable) for file, held in committed.items()
    ):
        return "other"
    for file, (digest, _) in committed.items():
        if digest and digest != approved.get(file) and store.fetch(digest) is None:
            return "both"
    return "skill" if len(saved_state(verdict)) == len(verdict.integrity) else "user"


def _committed(verdict: Verdict) -> dict[str, tuple[str | None, bool]]:
    """The digest and exec bit in the last commit of each file that differs from the lock."""
    from skillvouch.base.git import EXECUTABLE_MODE, GitError, Repository
    from skillvouch.lock.revisions import pathspecs

    unit = verdict.unit
    with suppress(GitError):
        if repository := Repository.containing(unit.folder):
            tree = repository.tree("HEAD", pathspecs(repository, unit, verdict.results.current))
            files = {
                file: tree.get(posix_name(repository.relative(os.path.join(unit.folder, file))))
                for file, _, _ in verdict.integrity
            }
            blobs = repository.blobs({held.id for held in files.values() if held})
            digests = {blob: digest_of(data) for blob, data in blobs}
            return {
                file: (digests.get(held.id), held.mode == EXECUTABLE_MODE) if held else (None, False)
                for file, held in files.items()
            }
    return {}


def saved_state(verdict: Verdict) -> dict[str, str]:
    """Each file that the skill seems to have written, with the `runtime` path that would leave it out."""
    current = verdict.results.current
    new = {file for file, state, _ in verdict.integrity if state == "untracked"}
    data = {file for file in current.resources if may_be_state(file) and file not in current.executable}
    data -= current.links.keys()
    # A folder is left out whole only if all that it holds is new, and is data.
    kept, found = [file for file in current.resources if file not in new or file not in data], {}
    for file, state, _ in () if verdict.unit.is_file else verdict.integrity:
        path = runtime_path(file)
        if state == "untracked" and is_dependency(path):
            if all(name in new for name in current.resources if is_under(name, path)):
                found[file] = path
        elif state == "untracked" and path and file in data:
            found[file] = file if any(is_under(name, path) for name in kept) else path
        elif state == "drift" and file in data and is_named_as_state(file):
            found[file] = file
    return found
