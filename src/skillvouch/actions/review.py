"""`review`: a scan, and for each unit what it can do and which lines to read first."""

from collections.abc import Sequence

from skillvouch.actions.changes.abilities import abilities
from skillvouch.actions.judging import DEFAULTS, Opinion, RunOptions, read_again
from skillvouch.actions.report import Report, Review
from skillvouch.actions.scan import scan
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.scanner.learned.attention import attention
from skillvouch.scanner.secrets import masked
from skillvouch.scanner.settings.meanings import review_facts


def review(
    project: Project,
    paths: Sequence[str] = (),
    options: RunOptions = DEFAULTS,
    opinion: Opinion | None = None,
) -> Report:
    report, judge = scan(project, paths, options, opinion), Judge(project, None, use_cache=options.use_cache)
    reviews = {}
    for verdict in report.verdicts:
        snapshot = read_again(judge, verdict)
        can = abilities(snapshot)
        facts = {
            "Hosts": can.hosts,
            "Scripts": can.executables,
            "Hooks, which run unasked": can.hooks,
            "Pre-approved tools": can.pre_approved,
        }
        listed = review_facts(snapshot)
        for name, file, line, detail in verdict.results.content.capabilities:
            listed.setdefault(f"Capability {name}", []).append(f"{detail} ({file}:{line})")
        listed |= {label: sorted(map(masked, names)) for label, names in facts.items() if names}
        reviews[verdict.path] = Review(listed, attention(snapshot, verdict.findings))
    return report._replace(
        command="review", headline="Reviewed" if reviews else report.headline, reviews=reviews, sections=()
    )
