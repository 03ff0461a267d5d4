"""`--fail-on warn`: making a report fail for its warnings. It changes no unit's verdict."""

from collections.abc import Callable, Sequence

from skillvouch.actions.report import Report
from skillvouch.base.printable import plural
from skillvouch.base.results import Finding
from skillvouch.trust.verdict import Verdict


def failing_on_warnings(report: Report, new: Callable[[Verdict], Sequence[Finding]] | None = None) -> Report:
    """With `new`, only the findings that it picks count: those that a base commit lacks."""
    failing = {}
    for verdict in report.verdicts:
        if any(finding.severity == "warn" for finding in verdict.findings):
            counted = new(verdict) if new else verdict.findings
            if warnings := [finding for finding in counted if finding.severity == "warn"]:
                failing[verdict.path] = warnings
    report = report._replace(failing_warnings=failing)
    if not (failing and report.ok):
        return report
    count = plural(sum(map(len, failing.values())), "new warning" if new else "warning")
    waive = report.project.command("waive UNIT RULE --reason TEXT")
    if new:
        next_step = f"Reword them, or merge a waiver first: `{waive}`."
    else:
        accept_all = report.project.command("waive --all-warnings --reason TEXT")
        next_step = f"Reword them, or run `{waive}`. `{accept_all}` accepts them all."
    return report._replace(ok=False, headline=f"Failed on {count}.", next_step=next_step)
