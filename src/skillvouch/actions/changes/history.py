"""What a skill's authors say they changed: the subjects of the origin's commits between two versions."""

from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.base.git import Repository
from skillvouch.lock.entry import Origin
from skillvouch.scanner.secrets import masked

_LONGEST_SUBJECT = 100


class Commit(NamedTuple):
    id: str
    date: str
    subject: str


class History(NamedTuple):
    commits: tuple[Commit, ...] = ()
    """Those that touched the skill, newest first."""
    caveat: str = ""
    """Why they are not the whole story."""


def history_between(repository: Repository, old: Origin, new: Origin) -> History:
    """`repository` holds the history of the new commit. No blob is read."""
    if old.commit not in repository.history(new.commit):
        return History(
            caveat=f"{new.commit[:12]} does not follow from the locked {old.commit[:12]}: "
            "it is older, on another branch, or the history was rewritten."
        )
    folders = [] if "." in (old.path, new.path) else sorted({old.path, new.path} - {""})
    span = (f"{old.commit}..{new.commit}", "--", *folders)
    # A merge's subject says nothing, unless the merge itself is all that changed the skill.
    commits = [*_commits(repository, "--no-merges", *span)] or [*_commits(repository, *span)]
    return History(tuple(commits))


def _commits(repository: Repository, *selection: str) -> Iterator[Commit]:
    listing = repository.run("rev-list", "--encoding=UTF-8", "--format=%cs %s", *selection)
    lines = listing.decode(errors="replace").split("\n")
    for header, line in zip(lines[::2], lines[1::2], strict=False):
        date, _, subject = masked(line).partition(" ")
        cut = subject if len(subject) <= _LONGEST_SUBJECT else subject[:_LONGEST_SUBJECT] + "..."
        yield Commit(header.removeprefix("commit "), date, cut)
