"""The terminal report: problems first, then one summary line and the next command to run."""

from collections.abc import Iterable, Iterator, Sequence

from skillvouch.actions.report import Report, Review
from skillvouch.base.printable import plural, visible
from skillvouch.base.results import Finding, Line
from skillvouch.pipeline.advice import describe_mismatch, unit_causes
from skillvouch.report.lowered import all_warnings
from skillvouch.report.publishers import publisher_lines, publisher_notes
from skillvouch.report.style import paint, warning_lines
from skillvouch.trust.verdict import Verdict

_PLACES_PER_RULE = 5
_MISMATCHES_PER_UNIT = 20
_NAMES_PER_FACT = 12
_LONGEST_DESCRIPTION = 300
_INDENT = " " * 9


def render(report: Report) -> str:
    lines: list[str] = []
    unlocked = [
        verdict for verdict in report.verdicts if verdict.reasons == ("unlocked",) and not verdict.findings
    ]
    in_one_line = {verdict.path for verdict in unlocked}
    for verdict in report.worst_first:
        review = report.reviews.get(verdict.path)
        details = list(_reviewed(verdict, review) if review else unit_details(verdict, report.show_stripped))
        if details and not (len(details) == 1 and verdict.path in in_one_line):
            lines += [heading(verdict), *details, ""]
    if unlocked:
        lines += [*(f"{paint('unlocked', 'red')} {visible(verdict.path)}" for verdict in unlocked), ""]
    for section in report.sections:
        lines += [
            paint(visible(section.title), "bold"),
            *(f"  {visible(line)}" for line in section.lines),
            "",
        ]
    return "\n".join([*lines, *closing(report)])


def closing(report: Report) -> Iterator[str]:
    yield from warning_lines(all_warnings(report))
    yield from (paint(note, "dim") for note in notes(report))
    yield paint(visible(report.summary), "bold" if report.ok else "red")
    if report.next_step:
        yield f"Next: {visible(report.next_step)}"


def notes(report: Report) -> Iterator[str]:
    """What is true of many units at once, and so gets one line."""
    if media := sum(len(verdict.results.content.unscanned) for verdict in report.verdicts):
        yield f"Not scanned: {plural(media, 'media file')} (images, fonts, PDFs); --format json lists them."
    if report.command in ("scan", "review") and (
        caches := sum(len(v.results.bytecode) for v in report.verdicts)
    ):
        yield f"Not scanned: {plural(caches, 'Python bytecode cache')}, which activation clears."
    uncovered = sorted(
        {
            f"{v.unit.path_of(file)} ({reason})"
            for v in report.verdicts
            for file, reason in v.results.not_covered
        }
    )
    if uncovered:
        yield visible(f"Not covered: {_first_few(uncovered)}, which units refer to.")
    if scripts := [v.unit.path_of(file) for v in report.verdicts for file in v.results.content.not_followed]:
        yield visible(f"Flows not followed, for want of a parser: {_first_few(scripts)}. Tokens were read.")
    yield from publisher_notes(report.verdicts)
    unfenced = sum(v.trifecta.exposure == "advisory" and v.trifecta.fence == "none" for v in report.verdicts)
    if unfenced and report.project.config.trifecta_mode == "warn":
        command = report.project.command("trifecta")
        yield f"Trifecta: {plural(unfenced, 'unit')} with no fence (advisory); see `{command}`."


def _first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _PLACES_PER_RULE} more" if len(names) > _PLACES_PER_RULE else ""
    return ", ".join(names[:_PLACES_PER_RULE]) + more


def heading(verdict: Verdict) -> str:
    return f"{paint(verdict.status.ljust(8), verdict.status)} {paint(visible(verdict.path), 'bold')}"


def introduction(verdict: Verdict) -> list[str]:
    results, grade = verdict.results, verdict.trifecta
    files = plural(len(results.current.resources), "file")
    return [
        visible(f"  {verdict.name}, {files}: {shortened(results.content.description)}"),
        f"  Trifecta legs: {', '.join(grade.legs) or 'none'} (fence: {grade.fence})",
        *(f"  {visible(line)}" for line in publisher_lines(results.publisher, plain=True)),
    ]


def _reviewed(verdict: Verdict, review: Review) -> Iterator[str]:
    yield from introduction(verdict)
    for label, names in review.facts.items():
        if verdict.unit.traits.configures_agent and len(names) > 1:
            # Any one of them may be the attack, so none is left out.
            yield from (f"  {label}:", *(visible(f"    {name}") for name in names))
            continue
        more = f" and {len(names) - _NAMES_PER_FACT:,} more" if len(names) > _NAMES_PER_FACT else ""
        yield visible(f"  {label}: {', '.join(names[:_NAMES_PER_FACT])}{more}")
    yield from unit_details(verdict)
    yield from (f"  {visible(line)}" for line in attention_lines(review.attention, "Read these lines first:"))


def attention_lines(lines: Sequence[Line], title: str) -> list[str]:
    return [title, *(f"  {attention_line(line)}" for line in lines)] if lines else []


def attention_line(line: Line) -> str:
    return f"{line.file}:{line.line}  {line.excerpt}"


def unit_details(verdict: Verdict, show_stripped: bool = False) -> Iterator[str]:
    for group in by_rule(verdict.findings):
        yield from _finding(verdict, paint(group[0].severity.ljust(6), group[0].severity), group)
        yield f"{_INDENT}Remedy: {visible(group[0].remedy)}"
    for mismatch in verdict.integrity[:_MISMATCHES_PER_UNIT]:
        yield f"  {paint(mismatch.state, 'red')}  {visible(f'{mismatch.file} {describe_mismatch(mismatch)}')}"
    if len(verdict.integrity) > _MISMATCHES_PER_UNIT:
        yield f"  and {len(verdict.integrity) - _MISMATCHES_PER_UNIT:,} more; --format json lists them."
    yield from (f"  {visible(cause)}" for cause in unit_causes(verdict))
    yield from (f"  {visible(line)}" for line in publisher_lines(verdict.results.publisher))
    for finding, waiver in verdict.waived:
        until = f" (until {waiver.expires})" if waiver.expires else ""
        yield paint(
            visible(f"  waived {finding.rule}  {_place(verdict, finding)}: {waiver.reason}{until}"), "dim"
        )
    if runtime := [path for path in verdict.results.left_out if path != ".git"]:
        yield paint(visible(f"  runtime paths, neither locked nor scanned: {', '.join(runtime)}"), "dim")
    for finding in verdict.results.content.stripped if show_stripped else ():
        yield from _finding(verdict, paint("fenced", "cyan"), [finding])


def by_rule(findings: Iterable[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.rule, finding.severity), []).append(finding)
    return list(groups.values())


def _finding(verdict: Verdict, label: str, group: list[Finding]) -> Iterator[str]:
    first, *repeats = group
    yield f"  {label} {visible(first.rule)}  {visible(_place(verdict, first))}"
    yield _INDENT + visible(first.message)
    if first.excerpt:
        yield f"{_INDENT}{paint('|', 'dim')} {visible(one_line(first.excerpt))}"
    if repeats:
        places = _first_few([f"{finding.file}:{finding.line}" for finding in repeats])
        yield f"{_INDENT}Also at {visible(places)}."


def one_line(excerpt: str) -> str:
    return " ".join(line.strip(" \t\r") for line in excerpt.replace("\t", " ").split("\n"))


def shortened(description: str) -> str:
    from skillvouch.scanner.secrets import masked

    line = one_line(masked(description))
    return line if len(line) <= _LONGEST_DESCRIPTION else line[:_LONGEST_DESCRIPTION] + "..."


def _place(verdict: Verdict, finding: Finding) -> str:
    return f"{verdict.unit.path_of(finding.file)}:{finding.line}:{finding.column}"
