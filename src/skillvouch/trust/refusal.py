"""The error for a unit or a tool call that may not go ahead."""

from skillvouch.base.errors import SkillvouchError
from skillvouch.trust.verdict import Verdict


class Refused(SkillvouchError):
    """A unit may not load, or a tool call may not run. `verdict` is set when a unit was judged."""

    def __init__(self, message: str, remedy: str = "", verdict: Verdict | None = None) -> None:
        super().__init__(message, remedy)
        self.verdict = verdict
