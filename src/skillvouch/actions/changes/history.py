"""What a skill's authors say they changed: the subjects of the origin's commits between two versions."""

from typing import NamedTuple


class Commit(NamedTuple):
    id: str
    date: str
    subject: str


class History(NamedTuple):
    commits: tuple[Commit, ...] = ()
    """Those that touched the skill, newest first."""
    caveat: str = ""
    """Why they are not the whole story."""
