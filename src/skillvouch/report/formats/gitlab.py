"""GitLab's Code Quality report, which a merge request shows beside its changes."""

import json

from skillvouch.actions.report import Report
from skillvouch.base.digests import digest_of
from skillvouch.base.printable import visible
from skillvouch.config import CONFIG_NAME
from skillvouch.lock.lockfile import LOCK_NAME
from skillvouch.report.formats.json import inert
from skillvouch.report.lowered import all_warnings
from skillvouch.report.rows import Level, Row, repository_path, rows

_SEVERITIES = {"error": "critical", "warning": "minor"}


def render(report: Report) -> str:
    found = rows(report)
    # The format has no place for a remark about the whole run, so each stands at one of the project's files.
    if not report.ok and all(row.level != "error" for row in found):
        found.append(_remark(report, "error", LOCK_NAME, report.summary))
    found += [
        _remark(report, "warning", CONFIG_NAME, warning) for warning in dict.fromkeys(all_warnings(report))
    ]
    return inert(json.dumps(list(map(_issue, found)), indent=2))


def _remark(report: Report, level: Level, file: str, text: str) -> Row:
    fingerprint = digest_of(ascii((path := repository_path(report.project, file), text)).encode())[-32:]
    return Row("run", level, path, 1, 1, text, "", "", fingerprint)


def _issue(row: Row) -> dict[str, object]:
    matched = f'Matched: "{row.excerpt}"' if row.excerpt else ""
    return {
        "description": visible(" ".join(filter(None, (row.message, matched, row.remedy)))),
        "check_name": f"skillvouch/{row.rule}",
        "fingerprint": row.fingerprint,
        "severity": _SEVERITIES[row.level],
        "location": {"path": row.path, "lines": {"begin": max(row.line, 1)}},
    }
