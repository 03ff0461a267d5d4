"""Who most likely made a unit differ from the lock, so that a refusal can offer the remedy that fits."""

from typing import Literal

from skillvouch.base.paths import is_under
from skillvouch.lock.runtime import is_named_as_state, runtime_path
from skillvouch.trust.verdict import Verdict

Author = Literal["skill", "user", "other"]


def likely_author(verdict: Verdict) -> Author:
    """Work that is not committed is taken for the user's, unless all of it looks like saved state."""
    from skillvouch.pipeline.drafts.history import is_uncommitted

    states = {mismatch.state for mismatch in verdict.integrity}
    if not verdict.results.current.is_present or states == {"line-endings"} or not is_uncommitted(verdict):
        return "other"
    return "skill" if len(saved_state(verdict)) == len(verdict.integrity) else "user"


def saved_state(verdict: Verdict) -> dict[str, str]:
    """Each file that the skill seems to have written, with the `runtime` path that would leave it out."""
    current = verdict.results.current
    new = {file for file, state, _ in verdict.integrity if state == "untracked"}
    locked, found = current.resources.keys() - new, {}
    for file, state, _ in () if verdict.unit.is_file else verdict.integrity:
        if state == "untracked" and (path := runtime_path(file)):
            if not any(is_under(name, path) for name in locked):
                found[file] = path
            elif runtime_path(file.rpartition("/")[2]):
                found[file] = file
        elif state == "drift" and is_named_as_state(file) and file not in current.executable:
            found[file] = file
    return found
