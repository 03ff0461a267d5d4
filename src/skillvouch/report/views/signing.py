"""What `--sign` shows before it asks."""

from collections.abc import Sequence

from skillvouch.actions.sign.signing import SigningReview
from skillvouch.base.printable import visible
from skillvouch.pipeline.project import Project
from skillvouch.report.lowered import lowered_warnings
from skillvouch.report.style import paint, warning_lines
from skillvouch.report.views.changes import render_changes

_NEW_UNITS_IN_FULL = 8


def render_signing(project: Project, reviews: Sequence[SigningReview], *, diffs: bool) -> str:
    groups: dict[str, list[SigningReview]] = {}
    for review in sorted(reviews, key=lambda review: review.last_signer):
        groups.setdefault(review.last_signer, []).append(review)
    lines = []
    for signer, group in groups.items():
        changed = [review.change for review in group if review.change.files or review.change.meanings]
        same = [review.change.path for review in group if not (review.change.files or review.change.meanings)]
        if same:
            lines += [_title(f"Unchanged since {signer} signed:"), *(f"  {visible(p)}" for p in same), ""]
        if changed:
            title = f"Changed since {signer} signed:" if signer else "No known approver has signed:"
            in_full = diffs and bool(signer or len(changed) <= _NEW_UNITS_IN_FULL)
            lines += [_title(title), render_changes(changed, diffs=in_full)]
    return "\n".join([*lines, *warning_lines(lowered_warnings(project.lowered_rules))])


def _title(text: str) -> str:
    return paint(visible(text), "cyan")
