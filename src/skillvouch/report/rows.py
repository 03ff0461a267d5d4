"""A report as a flat list of problems at paths in the repository, for the formats that CI reads."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from skillvouch.actions.report import Report
from skillvouch.base.paths import git_root, key_of
from skillvouch.pipeline.advice import describe_mismatch, remedy, unit_causes
from skillvouch.pipeline.project import Project
from skillvouch.report.formats.text import one_line
from skillvouch.report.publishers import publisher_lines
from skillvouch.trust.verdict import Verdict

Level = Literal["error", "warning"]

PUBLISHER_RULE = "publisher-signature"
PUBLISHER_REMEDY = "Install a version that the publisher signed."


class Row(NamedTuple):
    rule: str
    level: Level
    path: str
    """From the repository's root, or absolute when it is outside."""
    line: int
    column: int
    message: str
    excerpt: str
    remedy: str
    fingerprint: str


def rows(report: Report) -> list[Row]:
    """Waived findings are left out: code scanning would reopen them."""
    found = [row for verdict in report.worst_first for row in _rows(report, verdict)]
    seen: Counter[str] = Counter()
    for index, row in enumerate(found):
        seen[row.fingerprint] += 1
        identity = ascii((row.fingerprint, seen[row.fingerprint])).encode()
        found[index] = row._replace(fingerprint=hashlib.sha256(identity).hexdigest()[:32])
    return found


def repository_path(project: Project, path: str) -> str:
    top = project.root if project.foreign else git_root(project.root) or project.root
    return key_of(top, project.location(path))


def _rows(report: Report, verdict: Verdict) -> Iterator[Row]:
    project, unit = report.project, verdict.unit
    failing = report.failing_warnings.get(verdict.path, ())
    refusing: Level = "warning" if report.ok else "error"

    def path(file: str) -> str:
        return repository_path(project, unit.path_of(file))

    for finding in verdict.findings:
        yield Row(
            finding.rule,
            refusing if finding.severity == "block" or finding in failing else "warning",
            path(finding.file),
            finding.line,
            finding.column,
            finding.message,
            one_line(finding.excerpt),
            finding.remedy,
            f"{unit.path} {finding.fingerprint}",
        )
    mend = remedy(project, verdict) if verdict.refused else ""
    for mismatch in verdict.integrity:
        rule, message = f"integrity/{mismatch.state}", f"{mismatch.file} {describe_mismatch(mismatch)}"
        yield Row(
            rule, refusing, path(mismatch.file), 1, 1, message, "", mend, f"{rule} {path(mismatch.file)}"
        )
    entry = path(verdict.results.current.entry_file or ".")
    for cause in unit_causes(verdict):
        yield Row("unit-refused", refusing, entry, 1, 1, cause, "", mend, f"{unit.path} {cause}")
    publisher = verdict.results.publisher
    if publisher.state != "verified" and (lines := [*publisher_lines(publisher)]):
        message = " ".join(f"{line.strip().removesuffix('.')}." for line in lines)
        identity = f"{unit.path} {PUBLISHER_RULE}"
        yield Row(PUBLISHER_RULE, "warning", entry, 1, 1, message, "", PUBLISHER_REMEDY, identity)
