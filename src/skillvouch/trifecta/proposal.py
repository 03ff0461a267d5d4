"""Proposing a fence: a `disallowed-tools` line that denies tools which a skill does not need."""

import difflib
import re
from typing import Literal, NamedTuple

from skillvouch.base.results import Grade, Leg
from skillvouch.base.text import decode
from skillvouch.trifecta.declared import CLOSURES, names_in
from skillvouch.trifecta.edit import with_denied
from skillvouch.trifecta.evidence import Evidence, legs_used
from skillvouch.trifecta.grade import is_unfenced
from skillvouch.trifecta.legs import PRIVATE, in_words
from skillvouch.units.describe import describe
from skillvouch.units.model import Snapshot

ProposalOutcome = Literal["proposed", "fenced", "needs-all", "unclear", "by-hand", "not-applicable"]

_SPLIT = "To close one, split it into a reader of untrusted text and an actor with the files and the shell."


class Proposal(NamedTuple):
    outcome: ProposalOutcome
    message: str
    closes: tuple[Leg, ...] = ()
    add: tuple[str, ...] = ()
    line: str = ""
    """The whole `disallowed-tools` line, with what it already denied."""
    diff: str = ""
    edited: bytes | None = None
    """The entry file with the fence in it."""


def propose(snapshot: Snapshot, grade: Grade, evidence: tuple[Evidence, ...]) -> Proposal:
    if not grade.assessable:
        return Proposal("not-applicable", grade.cause)
    if snapshot.entry not in snapshot.files:
        return Proposal("not-applicable", "It is gone, or its main file cannot be read.")
    if snapshot.unit.traits.has_own_context:
        return Proposal(
            "not-applicable", f"A subagent is bounded by its `tools:` line. {grade.remedy}".strip()
        )
    if grade.fence == "effective":
        return Proposal("fenced", f"It already has an effective fence. {grade.remedy}".strip())
    frontmatter = describe(snapshot)
    if not is_unfenced(grade) and grade.fence == "none":
        return Proposal("by-hand", f"{grade.cause} {grade.remedy}")

    used = legs_used(evidence)
    denied = names_in(frontmatter.fields.get(snapshot.unit.traits.deny_key))
    choices = [
        (tuple(tool for tool in (*closure.tools, *closure.newer) if tool not in denied), closure.legs)
        for closure in CLOSURES
        if not set(closure.legs) & set(used)
    ]
    # Every fence denies the shell, and without an MCP server that is how things get sent.
    if not choices or any(each.need == "send" for each in evidence):
        return _no_fence(evidence)
    # With no list yet the shorter one closes the network, which is also the one less often missed.
    add, closes = min(choices, key=lambda choice: len(choice[0]))
    line = f"{snapshot.unit.traits.deny_key}: {', '.join((*denied, *add))}"
    entry = snapshot.entry or ""
    edited = with_denied(snapshot.files[entry].data, add)
    if edited is None or entry in snapshot.links:
        cause = "Its frontmatter cannot be extended safely" if edited is None else f"{entry} is a link"
        return Proposal("by-hand", f"{cause}. Add this line yourself: {line}", closes, add, line)
    path = snapshot.unit.path if snapshot.unit.is_file else f"{snapshot.unit.path}/{entry}".removeprefix("./")
    diff = _diff(path, snapshot.files[entry].data, edited)
    unneeded = "files" if PRIVATE in closes else "the web"
    message = f"It shows no need for a shell or {unneeded}, so a fence can close {in_words(closes)}."
    return Proposal("proposed", message, closes, add, line, diff, edited)


def _diff(path: str, before: bytes, after: bytes) -> str:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", decode(data)) for data in (before, after))
    lines = difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", n=1)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _no_fence(evidence: tuple[Evidence, ...]) -> Proposal:
    needs = {each.need for each in evidence}
    if needs & {"files", "shell"} and needs & {"web", "send"}:
        return Proposal("needs-all", f"It needs all three legs, so no fence fits. {_SPLIT}")
    if needs & {"shell", "send"}:
        need = "needs a shell" if "shell" in needs else "sends something out, which may take a shell"
        message = f"It {need}. Every fence denies the shell, which can supply all three legs, so none fits."
        return Proposal("needs-all", f"{message} {_SPLIT}")
    return Proposal("unclear", "It may need any tool, so no fence is proposed. Write one if you know better.")
