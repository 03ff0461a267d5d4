"""What `prune` would remove, or has removed."""

from collections.abc import Iterator, Sequence
from typing import get_args

from skillvouch.actions.prune.plan import Area, Item, Plan, Why
from skillvouch.base.printable import plural, visible
from skillvouch.report.style import warning_lines
from skillvouch.report.views import View

_SHOWN = 5
_NOUNS: dict[Area, str] = {"store": "stored file", "cache": "cached result", "backups": "backup"}


def prune_view(plan: Plan, *, done: bool) -> View:
    fields = {
        "dry_run": not done,
        "removed": {area: _totals(_of(plan, area, "")) for area in _NOUNS},
        "kept": {why: {a: _totals(_of(plan, a, why)) for a in _NOUNS} for why in get_args(Why) if why},
        "backups": [item.path for item in _of(plan, "backups", "")],
        "locks": list(plan.needs.by_lock),
        "missing_locks": [known.path for known in plan.needs.missing],
    }
    lines = [*_removed(plan, done), *_kept(plan), *_missing(plan)]
    if plan.at_risk and not done:
        risk = f"A project which is not known here may need {plural(plan.at_risk, 'stored file')} of those."
        lines += warning_lines([f"{risk} To be safe, give every folder that holds your projects as PATH."])
    return "\n".join(lines), fields


def outcome(plan: Plan) -> str:
    return f"Removed {_summary(plan.removable)}." if plan.removable else "Nothing was removed."


def _removed(plan: Plan, done: bool) -> Iterator[str]:
    if not plan.removable:
        yield "There is nothing to remove."
        return
    yield "Removed:" if done else "Would remove:"
    yield from (f"  {_summary(items)}" for area in _NOUNS if (items := _of(plan, area, "")))
    for item in _of(plan, "backups", ""):
        yield visible(f"    {item.path} ({_size(item.size)}){item.holds and ': '}{item.holds}")


def _kept(plan: Plan) -> Iterator[str]:
    days = plan.limits.days
    reasons: dict[Why, str] = {
        "needed": f"needed by the {plural(len(plan.needs.by_lock), 'known lock')}",
        "quarantined": "of what is in quarantine",
        "recent": f"from the last {plural(days, 'day')} (see --older-than)" if days else "written just now",
        "unaccounted": "that a project which is not known here may need (see --unaccounted)",
    }
    for why, reason in reasons.items():
        if items := [item for item in plan.items if item.kept_as == why]:
            yield f"Kept: {_summary(items)} {reason}."


def _missing(plan: Plan) -> list[str]:
    paths = [known.path for known in plan.needs.missing]
    if not paths:
        return []
    named = ", ".join(paths[:_SHOWN]) + (f" and {len(paths) - _SHOWN:,} more" if paths[_SHOWN:] else "")
    fate = "are not kept" if plan.limits.unaccounted else "are kept"
    advice = "If a project has moved, give its new folder as PATH."
    return warning_lines([f"Not found: {named}. Bytes that were locked there {fate}. {advice}"])


def _of(plan: Plan, area: Area, why: Why) -> list[Item]:
    return [item for item in plan.items if (item.area, item.kept_as) == (area, why)]


def _totals(items: Sequence[Item]) -> dict[str, int]:
    return {"count": len(items), "bytes": sum(item.size for item in items)}


def _summary(items: Sequence[Item]) -> str:
    counts = {noun: sum(item.area == area for item in items) for area, noun in _NOUNS.items()}
    named = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    return f"{named} ({_size(sum(item.size for item in items))})"


def _size(size: int) -> str:
    for unit, power in (("GB", 9), ("MB", 6), ("kB", 3)):
        if size >= 10**power:
            return f"{size / 10**power:.1f} {unit}"
    return plural(size, "byte")
