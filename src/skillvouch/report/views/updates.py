"""What `outdated` prints, and what `update` shows of each skill before it asks."""

from collections import Counter
from collections.abc import Sequence

from skillvouch.actions.install.installer import Candidate
from skillvouch.actions.outdated import Outdated, OutdatedUnit
from skillvouch.base.printable import plural, visible
from skillvouch.lock.provenance import Provenance
from skillvouch.pipeline.advice import quoted
from skillvouch.pipeline.project import Project
from skillvouch.report.formats.text import heading, unit_details
from skillvouch.report.lowered import lowered_warnings
from skillvouch.report.style import paint, warning_lines
from skillvouch.report.views import View
from skillvouch.report.views.changes import history_fields, render_changes
from skillvouch.trust.verdict import Verdict


def render_update(project: Project, candidate: Candidate, *, diffs: bool) -> str:
    """Only what is new. A refusal is explained in full; warnings that were approved before are counted."""
    lines = [render_changes(candidate.changes, diffs=diffs).rstrip("\n")] if candidate.changes else []
    lines.append(visible(f"From {Provenance(candidate.offer.origin, edited=False)}"))
    for verdict in candidate.verdicts:
        if verdict.refused:
            lines += [heading(verdict), *unit_details(verdict)]
        else:
            lines += [heading(verdict) + _warning_counts(verdict), *unit_details(_unlisted(verdict))]
    replaces = ["It has local edits, which this would undo."] if candidate.replaces_edits else []
    lines += warning_lines([*replaces, *candidate.offer.warnings, *lowered_warnings(project.lowered_rules)])
    return "\n".join([*lines, ""])


def _unlisted(verdict: Verdict) -> Verdict:
    """With only the findings that no change names: those of a second opinion."""
    scanned = set(verdict.results.content.findings)
    return verdict._replace(findings=tuple(each for each in verdict.findings if each not in scanned))


def _warning_counts(verdict: Verdict) -> str:
    rules = Counter(finding.rule for finding in verdict.findings)
    counts = ", ".join(f"{count:,} {rule}" for rule, count in rules.items())
    return visible(f"  (in all: {counts})") if counts else ""


def outdated_view(project: Project, found: Outdated, queries: Sequence[str], ref: str) -> View:
    lines: list[str] = []
    by_source: dict[str, list[OutdatedUnit]] = {}
    for each in found.units:
        origin = each.locked.origin
        followed = ref or origin.ref
        by_source.setdefault(origin.url + (f" ({followed})" if followed else ""), []).append(each)
    width = max((len(visible(each.unit.path)) for each in found.units), default=0)
    for source, units in by_source.items():
        lines += [paint(visible(source), "bold"), *(_row(each, width) for each in units), ""]
    lines += _closing(project, found, queries, ref)
    errors = [
        {"path": path, "error": error.message, "remedy": error.remedy} for path, error in found.errors.items()
    ]
    fields = {"units": list(map(_fields, found.units)), "up_to_date": len(found.current), "errors": errors}
    return "\n".join(lines), fields


def _row(each: OutdatedUnit, width: int) -> str:
    details = []
    if each.history and (commits := each.history.commits):
        details.append(f"{plural(len(commits), 'commit')}, the last on {commits[0].date}")
    if each.history and each.history.caveat:
        details.append(each.history.caveat.rstrip("."))
    if each.latest and each.locked.origin.path not in ("", each.latest.path):
        details.append(f"moved to {each.latest.path}")
    if each.latest and not each.locked.origin.digest:
        details.append("installed by another tool, so the difference may be your own edit")
    if each.locked.edited:
        details.append("edited here")
    state = paint(each.state, "yellow" if each.latest else "red")
    return f"  {state}  {visible(each.unit.path):{width}}  {visible('; '.join(details))}".rstrip()


def _closing(project: Project, found: Outdated, queries: Sequence[str], ref: str) -> list[str]:
    if not any(found):
        return ["No unit has an origin; `skillvouch add` records one."]
    states = Counter(each.state for each in found.units)
    counts = {
        "changed upstream": states["changed"],
        "removed upstream": states["removed"],
        "up to date": len(found.current),
        "not checked": len(found.errors),
    }
    listed = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    lines = [paint(f"{plural(sum(counts.values()), 'added skill')}: {listed}.", "bold")]
    refs = sorted({each.origin.ref for each in found.current if each.origin.commit} - {"", "HEAD"})
    if refs and not ref:
        note = f"Up to date with {', '.join(refs)} only; `--ref HEAD` compares with the default branch."
        lines.insert(0, paint(visible(note), "dim"))
    if states["changed"]:
        words = [*(["--ref", quoted(ref)] if ref else []), *map(quoted, queries)]
        command = project.command(" ".join(["update --dry-run", *words]))
        lines.append(visible(f"Next: `{command}` shows what the changes mean."))
    return lines


def _fields(each: OutdatedUnit) -> dict[str, object]:
    return {
        "path": each.unit.path,
        "name": each.unit.default_name,
        "kind": each.unit.kind,
        "state": each.state,
        "origin": each.locked.fields(),
        "latest": each.latest and each.latest._asdict(),
        **history_fields(each.history),
    }
