"""What `fence` prints: diffs first, then why the other units get none."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from skillvouch.actions.fence import Fencing
from skillvouch.base.printable import plural, visible
from skillvouch.pipeline.project import Project
from skillvouch.report.style import diff_line, paint, warning_lines
from skillvouch.report.views import View
from skillvouch.trifecta.evidence import Evidence, legs_used
from skillvouch.trifecta.legs import letters
from skillvouch.trifecta.proposal import ProposalOutcome

_LABELS: dict[ProposalOutcome, str] = {
    "proposed": "can be fenced",
    "fenced": "already fenced",
    "by-hand": "to edit by hand",
    "needs-all": "needing a shell or all three legs",
    "unclear": "unclear",
    "not-applicable": "not applicable",
}
_LOCK_NOTES = {
    "renewed": "Its lock entry is renewed.",
    "unlocked": "It is not locked.",
    "not-intact": "It already differed from the lock, so its entry is not renewed: see `skillvouch diff`.",
}
_EXPLAINED_UP_TO = 10


def render(project: Project, plans: Sequence[Fencing], warnings: Sequence[str], named: Sequence[str]) -> View:
    explain = bool(named) or len(plans) <= _EXPLAINED_UP_TO
    lines: list[str] = []
    for plan in sorted(plans, key=lambda plan: list(_LABELS).index(plan.proposal.outcome)):
        if explain or plan.lock or plan.proposal.outcome in ("proposed", "by-hand"):
            lines += [*_details(plan), ""]
    lines += warning_lines(warnings)
    counts = Counter(
        "failed" if plan.error else "fenced now" if plan.written else _LABELS[plan.proposal.outcome]
        for plan in plans
    )
    order = ("failed", "fenced now", *_LABELS.values())
    summary = ", ".join(f"{counts[label]:,} {label}" for label in order if counts[label])
    lines.append(paint(f"{plural(len(plans), 'unit')}{': ' if summary else ''}{summary}.", "bold"))
    if counts[_LABELS["proposed"]]:
        command = project.command(shlex.join(["fence", "--write", *named]))
        lines.append(
            f"Next: Check that these skills can do without the tools, then run `{visible(command)}`."
        )
    if not explain and any(plan.proposal.outcome in ("needs-all", "unclear") for plan in plans):
        lines.append(f"`{project.command('fence UNIT')}` shows why a unit gets no fence.")
    return "\n".join(lines), {"units": list(map(_fields, plans)), "warnings": warnings}


def _fields(plan: Fencing) -> dict[str, object]:
    proposal = plan.proposal
    return {
        "path": plan.unit.path,
        "name": plan.name,
        "kind": plan.unit.kind,
        "outcome": proposal.outcome,
        "message": proposal.message,
        "closes": proposal.closes,
        "add": proposal.add,
        "line": proposal.line or None,
        "diff": proposal.diff or None,
        **evidence_fields(plan.evidence),
        "written": plan.written,
        "lock": plan.lock,
        "backup": plan.backup,
        "error": plan.error or None,
    }


def evidence_fields(evidence: Sequence[Evidence]) -> dict[str, object]:
    rows = [{"legs": each.legs, **each._asdict()} for each in evidence]
    return {"uses": legs_used(evidence), "evidence": rows}


def used_letters(evidence: Sequence[Evidence]) -> str:
    """`P?X`: a leg that only doubt speaks for is a question mark."""
    certain = [each for each in evidence if each.need != "unknown"]
    shown = letters(legs_used(certain))
    return shown if len(certain) == len(evidence) else shown.replace("-", "?")


def evidence_lines(evidence: Iterable[Evidence]) -> Iterator[str]:
    for each in evidence:
        excerpt = paint(f"  | {visible(each.excerpt)}", "dim") if each.excerpt else ""
        yield f"  {used_letters([each])}  {visible(f'{each.file}:{each.line} {each.what}')}{excerpt}"


def _details(plan: Fencing) -> Iterator[str]:
    yield paint(visible(plan.unit.path), "bold")
    yield f"  {visible(plan.proposal.message)}"
    for line in plan.proposal.diff.split("\n")[:-1]:
        yield diff_line(line.removesuffix("\r"), "dim")
    if plan.proposal.outcome in ("needs-all", "unclear"):
        yield from evidence_lines(plan.evidence)
    if plan.error:
        yield f"  {paint('failed', 'failed')} {visible(plan.error)}"
    if plan.backup:
        yield f"  Written. The old file is at {visible(plan.backup)}"
    if plan.lock:
        yield f"  {_LOCK_NOTES[plan.lock]}"
