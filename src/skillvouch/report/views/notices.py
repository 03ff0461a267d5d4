"""What `waive`, `trust` and `quarantine` print."""

from collections import Counter

from skillvouch.actions.quarantine import Held
from skillvouch.actions.waive import WaivedWarnings, Waiving
from skillvouch.base.printable import plural, visible
from skillvouch.config import CONFIG_NAME
from skillvouch.pipeline.advice import argument, quoted
from skillvouch.pipeline.project import Project
from skillvouch.report.views import View
from skillvouch.trust.verdict import WARNINGS_ONLY


def waiver_view(project: Project, done: Waiving) -> View:
    waiver, findings = done.waiver, done.findings
    lines = [f"Waived {plural(len(findings), 'finding')} in {visible(waiver.unit)}:"]
    lines += [f"  {finding}" for finding in findings]
    lines.append(f"Recorded in {visible(project.config_path if project.user else CONFIG_NAME)}.")
    if done.still_blocking:
        lines.append(visible(f"It is still blocked by {', '.join(done.still_blocking)}."))
    elif done.needs_lock:
        lines.append(visible(f"Next: `{project.command(f'lock {argument(project, waiver.unit)}')}`"))
    return "\n".join(lines), {"waiver": waiver._asdict(), "waived": [each._asdict() for each in findings]}


def waived_warnings_view(project: Project, done: WaivedWarnings) -> View:
    rules = Counter(
        waiver.rule for waiver in done.waivers for name in waiver.findings if name != WARNINGS_ONLY
    )
    lines = ["There is no warning to waive."]
    if rules:
        units = plural(len({waiver.unit for waiver in done.waivers}), "unit")
        lines = [f"Waived {plural(rules.total(), 'warning')} in {units}:"]
        lines += [f"  {count:4,} {visible(rule)}" for rule, count in rules.most_common()]
        lines.append(f"Recorded in {visible(project.config_path if project.user else CONFIG_NAME)}.")
    if done.left:
        lines.append(
            visible(f"Not waived: {plural(done.left, 'finding')}; see `{project.command('verify')}`.")
        )
    return "\n".join(lines), {"waivers": [each._asdict() for each in done.waivers], "not_waived": done.left}


def trusted_view(path: str, gained: list[str]) -> View:
    lines = [f"Trusted {visible(path)} as it is now. Any change to it needs `skillvouch trust` again."]
    lines += ["In hooks, these now count too:", *(f"  {visible(line)}" for line in gained)] if gained else []
    return "\n".join(lines), {"config": path, "trusted": True, "gained": gained}


def revoked_view(path: str, was_trusted: bool) -> View:
    text = f"{visible(path)} {'is no longer' if was_trusted else 'was not'} trusted."
    return text, {"config": path, "trusted": False}


def held_view(held: list[Held]) -> View:
    lines = [visible(f"{at} is kept as {kept}") for each in held for at, kept in each.moves]
    return "\n".join(lines) or "Nothing is in quarantine.", {"quarantined": list(map(_row, held))}


def released_view(held: Held) -> View:
    return f"Moved {visible(held.path)} back.", {"released": [_row(held)]}


def quarantined_view(project: Project, held: Held) -> View:
    lines = [visible(f"Moved {at} to {kept}") for at, kept in held.moves]
    lines.append("Restart any running agent: it may still hold the text.")
    lines.append(f"`{project.command(f'quarantine --undo {visible(quoted(held.path))}')}` moves it back.")
    return "\n".join(lines), {"quarantined": [_row(held)]}


def _row(held: Held) -> dict[str, object]:
    moves = [{"from": at, "to": kept} for at, kept in held.moves]
    return {"path": held.path, "root": held.root, "moves": moves}
