"""`scan` and `verify` from parsed arguments to output. It needs no Typer, so shortcut.py can call it."""

import sys

from skillvouch.actions.fail_on import failing_on_warnings
from skillvouch.actions.judging import Opinion, RunOptions
from skillvouch.actions.scan import open_target, scan, scan_each
from skillvouch.actions.verify import Checks, verify
from skillvouch.base.quick_typing import NoReturn
from skillvouch.cli.output import emit, finish
from skillvouch.cli.session import current_project
from skillvouch.report import formats
from skillvouch.report.style import warning_lines
from skillvouch.trust.checks import fails_scan


def run_scan(
    paths: list[str],
    options: RunOptions,
    format: str,
    output: str | None = None,
    ref: str = "",
    show_stripped: bool = False,
    opinion: Opinion | None = None,
    fail_on_warnings: bool = False,
) -> NoReturn:
    with open_target(current_project(), paths, ref) as target:
        project, paths = target.project, target.paths
        if not (output or opinion) and (line := getattr(formats.load(format), "line", None)):
            for warning in warning_lines(target.warnings):
                emit(warning, error=True)
            failed, lowered = False, project.lowered_rules
            for verdict in scan_each(project, paths, options):
                emit(line(verdict, show_stripped, lowered))
                failed |= fails_scan(verdict) or (fail_on_warnings and bool(verdict.findings))
            sys.exit(int(failed))
        report = target.noted_in(scan(project, paths, options, opinion))._replace(show_stripped=show_stripped)
        finish(failing_on_warnings(report) if fail_on_warnings else report, format, output)


def run_verify(
    units: list[str], checks: Checks, options: RunOptions, format: str, output: str | None = None
) -> NoReturn:
    report, repairs, lock_changes = verify(current_project(), checks, units, options)
    if repairs or checks.base:
        from skillvouch.report.views.verification import with_details

        report = with_details(report, repairs, checks.base, lock_changes)
    finish(report, format, output)
