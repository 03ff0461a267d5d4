"""What `add` and `update` show of a skill before they ask."""

from collections.abc import Sequence

from skillvouch.actions.install.offer import Offer
from skillvouch.base.printable import plural, visible
from skillvouch.report.formats.text import heading, shortened, unit_details
from skillvouch.report.style import paint
from skillvouch.trust.verdict import Verdict


def render_offer(offer: Offer, verdicts: Sequence[Verdict]) -> str:
    origin = offer.origin
    lines = [visible(f"From {origin.url}" + (f" at {origin.commit[:12]}" if origin.commit else ""))]
    for verdict in verdicts:
        description, grade = shortened(verdict.results.content.description), verdict.trifecta
        lines += [
            heading(verdict),
            visible(
                f"  {verdict.name}, {plural(len(verdict.results.current.resources), 'file')}: {description}"
            ),
            f"  Trifecta legs: {', '.join(grade.legs) or 'none'} (fence: {grade.fence})",
            *unit_details(verdict),
        ]
    lines += [f"{paint('warning:', 'warn')} {visible(warning)}" for warning in offer.warnings]
    return "\n".join([*lines, ""])
