"""What `trifecta` prints: units against the three legs, then causes and remedies, then the score."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skillvouch.actions.fence import Analysis, Fencing
from skillvouch.base.printable import plural, visible
from skillvouch.base.results import LEGS, Exposure, Grade
from skillvouch.pipeline.project import Project
from skillvouch.report.formats.json import unit_fields
from skillvouch.report.style import paint, warning_lines
from skillvouch.report.views import View
from skillvouch.report.views.fences import evidence_fields, evidence_lines, used_letters
from skillvouch.trifecta.grade import is_unfenced, score
from skillvouch.trifecta.legs import KEY, letters
from skillvouch.trust.verdict import Verdict

_COLOURS: dict[Exposure, str] = {"hard": "red", "advisory": "yellow", "none": "green"}
_TITLES = ("EXPOSURE", "PRIVATE DATA", "UNTRUSTED INPUT", "EXTERNAL COMM", "USES", "UNIT")
_WIDEST_CELL = 28


def render(project: Project, analysis: Analysis, *, show_evidence: bool) -> View:
    rows = sorted(
        (row for row in analysis.units if row[0].unit.traits.invocable),
        key=lambda row: (list(_COLOURS).index(row[0].trifecta.exposure), is_unfenced(row[0].trifecta)),
    )
    lines = (
        [*_table(rows), paint(f"{KEY} USES is what the text needs, ? where in doubt.", "dim"), ""]
        if rows
        else []
    )
    for verdict, plan in rows:
        if details := list(_details(verdict, plan, show_evidence)):
            lines += [paint(visible(verdict.path), "bold"), *details, ""]
    for group in analysis.lethal_sets:
        lines.append(paint("All three legs only together:", "warn"))
        lines += [f"  {letters(member.legs)}  {visible(member.path)}" for member in group]
        lines += [
            "  Remedy: Keep the first from preloading or starting the others, or take a leg from one.",
            "",
        ]
    lines += warning_lines(analysis.warnings)
    return "\n".join([*lines, *_closing(project, analysis)]), _fields(project, analysis)


def _fields(project: Project, analysis: Analysis) -> dict[str, object]:
    grades = [verdict.trifecta for verdict, _ in analysis.units]
    units = [
        {
            **unit_fields(verdict),
            "assessable": verdict.trifecta.assessable,
            "cause": verdict.trifecta.cause,
            "remedy": verdict.trifecta.remedy,
            **evidence_fields(plan.evidence),
            "proposal": plan.proposal.line or None,
        }
        for verdict, plan in analysis.units
    ]
    return {
        "mode": project.config.trifecta_mode,
        **({} if (points := score(grades)) is None else {"score": points}),
        "assessable": sum(grade.assessable for grade in grades),
        "exposed": sum(grade.exposure != "none" for grade in grades),
        "unfenced": sum(map(is_unfenced, grades)),
        "units": units,
        "together": [
            [{"path": each.path, "legs": each.legs} for each in group] for group in analysis.lethal_sets
        ],
        "warnings": analysis.warnings,
    }


def _table(rows: Sequence[tuple[Verdict, Fencing]]) -> Iterator[str]:
    table = [_TITLES, *(_cells(verdict, plan) for verdict, plan in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    colours = ["dim", *(_COLOURS[verdict.trifecta.exposure] for verdict, _ in rows)]
    for cells, colour in zip(table, colours, strict=True):
        first, *rest = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        yield "  ".join([paint(first, colour), *rest]).rstrip()


def _cells(verdict: Verdict, plan: Fencing) -> tuple[str, ...]:
    grade = verdict.trifecta
    suppliers = dict(grade.suppliers)
    tools = ["inherited" if is_unfenced(grade) else _shortened(suppliers.get(leg, ())) for leg in LEGS]
    uses = used_letters(plan.evidence) if grade.assessable and not verdict.unit.traits.has_own_context else ""
    note = "" if grade.assessable else " (not assessed: the model cannot invoke it)"
    return grade.exposure, *map(visible, tools), uses, visible(verdict.path) + note


def _shortened(tools: Sequence[str]) -> str:
    """As many as fit a cell, and a count of the rest."""
    for shown in range(len(tools), 0, -1):
        cell = ", ".join(tools[:shown]) + (f" +{len(tools) - shown}" if shown < len(tools) else "")
        if len(cell) <= _WIDEST_CELL or shown == 1:
            return cell
    return "-"


def _details(verdict: Verdict, plan: Fencing, show_evidence: bool) -> Iterator[str]:
    grade = verdict.trifecta
    lines = []
    if show_evidence or (grade.assessable and not is_unfenced(grade)):
        lines += [grade.cause] if grade.cause else []
        for reason in dict.fromkeys(reason for _, reason in grade.held_out):
            lines.append(
                f"Held out: {', '.join(tool for tool, why in grade.held_out if why == reason)}: {reason}"
            )
        lines += [f"Left open: {', '.join(grade.left_open)}"] if grade.left_open else []
        # For an unfenced skill, the proposal below is the remedy.
        if grade.remedy and (verdict.unit.traits.has_own_context or not is_unfenced(grade)):
            lines.append(f"Remedy: {grade.remedy}")
    if show_evidence and plan.proposal.outcome == "proposed":
        lines.append(f"{plan.proposal.message} Add `{plan.proposal.line}`.")
    elif show_evidence and (plan.proposal.outcome in ("needs-all", "unclear") or plan.proposal.line):
        lines.append(plan.proposal.message)
    yield from (f"  {visible(line.rstrip())}" for line in lines)
    yield from evidence_lines(plan.evidence if show_evidence else ())


def _closing(project: Project, analysis: Analysis) -> Iterator[str]:
    grades: list[Grade] = [verdict.trifecta for verdict, _ in analysis.units if verdict.trifecta.assessable]
    if not grades:
        yield "Nothing here is assessable, so there is no score."
        return
    unfenced = [plan for verdict, plan in analysis.units if is_unfenced(verdict.trifecta)]
    if unfenced:
        closable = sum(plan.proposal.outcome == "proposed" for plan in unfenced)
        advice = f"`{project.command('fence')}` has a proposal for {closable or 'none'}"
        if any(plan.unit.traits.has_own_context for plan in unfenced):
            advice += ", and a subagent needs a `tools:` line"
        yield f"Unfenced, and so inheriting every tool: {plural(len(unfenced), 'unit')}; {advice}."
    exposures = Counter(grade.exposure for grade in grades)
    counts = ", ".join(f"{exposures[exposure]:,} {exposure}" for exposure in _COLOURS)
    yield paint(f"Score {score(grades)} of 100. {plural(len(grades), 'assessable unit')}: {counts}.", "bold")
    if not analysis.ok:
        yield paint("The trifecta mode is enforce, so every hard or advisory unit is refused.", "red")
    elif project.config.trifecta_mode == "off":
        yield "The trifecta mode is off, so none of this affects a verdict."
