"""One HTML file that works offline. Its content security policy allows only its own style and script."""

import base64
import hashlib
import html
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.resources import files
from string import Template

from skillvouch.actions.report import Report, Review
from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular
from skillvouch.base.git import GitError, Repository
from skillvouch.base.printable import plural, visible
from skillvouch.base.results import LEGS, Finding
from skillvouch.base.text import decode
from skillvouch.base.version import __version__
from skillvouch.pipeline.advice import describe_mismatch, unit_causes
from skillvouch.report.formats.text import notes, one_line, shortened
from skillvouch.report.lowered import all_warnings
from skillvouch.report.publishers import publisher_lines
from skillvouch.scanner.learned.attention import attention
from skillvouch.scanner.secrets import masked, starred
from skillvouch.trifecta.legs import letters
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Resource, Snapshot

_CONTEXT_LINES = 2
_LONGEST_LINE = 300
_MOST_URGENT = 30
_MOST_RANKED = 50
# Where each combination of legs has its count in the Venn diagram.
_REGIONS = {
    "P--": (160, 78),
    "-U-": (82, 208),
    "--X": (238, 208),
    "PU-": (112, 135),
    "P-X": (208, 135),
    "-UX": (160, 218),
    "PUX": (160, 163),
}


def render(report: Report) -> str:
    page, style, script = (
        (files("skillvouch.report.formats") / "page" / name).read_text("utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    statuses = Counter(verdict.status for verdict in report.verdicts)
    holding = Counter(
        letters(verdict.trifecta.legs) for verdict in report.verdicts if verdict.trifecta.assessable
    )
    return Template(page).substitute(
        policy=f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'",
        style=style,
        script=script,
        version=__version__,
        command=report.command,
        project=_text(os.path.basename(report.project.root)),
        outcome="passed" if report.ok else "failed",
        summary=_text(report.summary),
        refused=statuses["refused"],
        warn=statuses["warn"],
        ok=statuses["ok"],
        waived=sum(len(verdict.waived) for verdict in report.verdicts),
        notes="".join(_notes(report)),
        regions="".join(
            f'<text class="count {"all" if held == "PUX" else ""}" x="{x}" y="{y}">{holding[held]}</text>'
            for held, (x, y) in _REGIONS.items()
        ),
        exposed=f"{holding['PUX']:,} of {plural(holding.total(), 'assessable unit')}",
        provenance=_provenance(report),
        urgent=_urgent(report),
        units="\n".join(_unit(report, verdict) for verdict in report.worst_first),
    )


def _notes(report: Report) -> Iterator[str]:
    next_step = [f"Next: {report.next_step}"] if report.next_step else []
    for note in (*next_step, *all_warnings(report), *notes(report)):
        parts = _text(note).split("`")
        marked = (f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(parts))
        yield f"<p>{''.join(marked)}</p>"
    for section in report.sections:
        items = "".join(f"<li>{_text(line)}</li>" for line in section.lines)
        yield f"<h3>{_text(section.title)}</h3><ul>{items}</ul>"


def _urgent(report: Report) -> str:
    """One line for each unit that is refused or has warnings."""
    urgent = [verdict for verdict in report.worst_first if verdict.status != "ok"]
    rows = [
        f'<p><b class="tag {verdict.status}">{verdict.status}</b> '
        f"<code>{_text(verdict.path)}</code> {_text(_causes(verdict))}</p>"
        for verdict in urgent[:_MOST_URGENT]
    ]
    if len(urgent) > _MOST_URGENT:
        rows.append(f'<p class="quiet">And {len(urgent) - _MOST_URGENT:,} more, under Units.</p>')
    return "".join(rows) or "<p>No unit is refused, and none has a warning.</p>"


def _causes(verdict: Verdict) -> str:
    reasons = [reason for reason in verdict.reasons if reason != "blocked"]
    return ", ".join(dict.fromkeys([*reasons, *(finding.rule for finding in verdict.findings)]))


def _unit(report: Report, verdict: Verdict) -> str:
    review = report.reviews.get(verdict.path)
    is_open = verdict.status != "ok" or review is not None
    # Ranking lines costs about as much as a cold scan.
    ranks = is_open or len(report.verdicts) <= _MOST_RANKED
    held = "".join(
        f'<i class="{letter if leg in verdict.trifecta.legs else "off"}" title="{leg}">{letter}</i>'
        for leg, letter in zip(LEGS, letters(LEGS), strict=True)
    )
    return (
        f'<details class="unit" data-status="{verdict.status}"{" open" * is_open}><summary>'
        f'<b class="tag {verdict.status}">{verdict.status}</b><span class="path">{_text(verdict.path)}</span>'
        f'<span class="kind">{verdict.kind}</span><span class="legs">{held}</span></summary>'
        f"{''.join(_details(verdict, review, ranks))}</details>"
    )


def _details(verdict: Verdict, review: Review | None, ranks: bool) -> Iterator[str]:
    content = verdict.results.content
    snapshot = _judged_files(verdict) if ranks or content.findings else Snapshot(verdict.unit, {}, {})
    review = review or Review({}, attention(snapshot, verdict.findings))
    description = shortened(content.description)
    yield f'<p class="quiet">{_text(verdict.name)}: {_text(description)}</p>'
    for label, names in review.facts.items():
        yield f"<p>{label}: {_text(', '.join(names))}</p>"
    lines = {file: _lines(snapshot, file) for file in {finding.file for finding in content.findings}}
    for finding in verdict.findings:
        yield _finding(finding, finding.severity, f"Remedy: {finding.remedy}", lines[finding.file])
    for finding, waiver in verdict.waived:
        yield _finding(finding, "waived", f"Waived: {waiver.reason}", lines[finding.file])
    for mismatch in verdict.integrity:
        state = f'<b class="tag refused">{mismatch.state}</b>'
        yield f"<p>{state} <code>{_text(mismatch.file)}</code> {_text(describe_mismatch(mismatch))}</p>"
    yield from (f"<p>{_text(cause)}</p>" for cause in unit_causes(verdict))
    yield from (f"<p>{_text(line)}</p>" for line in publisher_lines(verdict.results.publisher))
    if review.attention:
        items = (
            f"<li><code>{_text(file)}:{line}</code> {_text(text)}</li>"
            for file, line, text in review.attention
        )
        yield f"<p>Read these lines first:</p><ol>{''.join(items)}</ol>"
    for label, names in (
        ("Not scanned", content.unscanned),
        ("Flows not followed", content.not_followed),
        ("Left out", verdict.results.left_out),
    ):
        if names:
            yield f'<p class="quiet">{label}: {_text(", ".join(names))}</p>'


def _finding(finding: Finding, label: str, closing: str, lines: list[str]) -> str:
    first = max(finding.line - _CONTEXT_LINES, 1)
    shown = dict(enumerate(lines[first - 1 : finding.line + _CONTEXT_LINES], first))
    line = shown.get(finding.line, "")
    # Inside an archive, or far into a long line, only the excerpt says anything.
    if len(line) > _LONGEST_LINE or "".join(finding.excerpt.split()[:1]) not in line:
        shown = {finding.line: one_line(finding.excerpt)}
    context = "".join(
        f'<span class="{"hit" if number == finding.line else ""}">'
        f"<u>{number}</u>{_text(line[:_LONGEST_LINE])}</span>"
        for number, line in shown.items()
    )
    return (
        f'<div class="finding"><p><b class="tag {label}">{label}</b> <b>{_text(finding.rule)}</b> '
        f"<code>{_text(finding.file)}:{finding.line}</code> {_text(finding.message)}</p>"
        f'{f"<pre>{context}</pre>" if finding.excerpt else ""}<p class="quiet">{_text(closing)}</p></div>'
    )


def _judged_files(verdict: Verdict) -> Snapshot:
    """Read again for display. A file is left out unless it still has the bytes that were judged."""
    files = {}
    for name, digest in verdict.results.current.resources.items():
        with suppress(OSError):
            data, _ = read_regular(os.path.join(verdict.unit.folder, name), limits.FILE_BYTES)
            if digest_of(data) == digest:
                files[name] = Resource(data, digest)
    return Snapshot(verdict.unit, files, {})


def _lines(snapshot: Snapshot, name: str) -> list[str]:
    file = snapshot.files.get(name)
    hidden = starred if snapshot.unit.traits.configures_agent else masked
    return hidden(decode(file.data)).replace("\r\n", "\n").expandtabs(4).split("\n") if file else []


def _provenance(report: Report) -> str:
    made = f"Made on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
    try:
        repository = None if report.project.user else Repository.containing(report.project.root)
        commit = repository and repository.commit("HEAD")
    except GitError:
        commit = None
    return f"{made}, from the files checked out on commit <code>{commit}</code>." if commit else f"{made}."


def _text(text: str) -> str:
    return html.escape(visible(text))


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
