"""What the gate says. The model reads refusals, so they hold no excerpt, message or file name from a skill.

A unit's path is needed for the command that mends it, and is shown only when it is plainly a path.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable

from skillvouch.agents.gate.consent import withheld
from skillvouch.agents.gate.events import Request
from skillvouch.agents.gate.judging import Judged
from skillvouch.agents.gate.session import Sighting
from skillvouch.discovery.units import is_within
from skillvouch.errors import ConfigError, LockError, SkillvouchError
from skillvouch.results import Finding

DAMAGED_SESSION = "skillvouch refused this because its record of this session is damaged. Restart the agent."
_NO_APPROVALS = "the lock or a skillvouch.toml cannot be read, so nothing counts as approved"
_SHOWN = 5


def _plain(text: str) -> str:
    return (
        text if re.fullmatch(r"(?:[A-Za-z]:|/)?(?:(?!-)[\w.@+-]{1,64}(?:/|\Z)){1,16}", text, re.ASCII) else ""
    )


def _unit(path: str, kind: str) -> str:
    return f"the {kind} {path}" if _plain(path) else f"a {kind} with an unusual name"


def _command(judged: Judged, words: str, cwd: str) -> str:
    project = judged.project
    elsewhere = (
        not project.user and not is_within(cwd, project.root) and _plain(project.root.replace(os.sep, "/"))
    )
    return "`" + project.command(f"-C {elsewhere} {words}" if elsewhere else words) + "`"


def _on_unit(judged: Judged, words: str, cwd: str) -> str:
    return _command(judged, f"{words} {_plain(judged.verdict.path) or 'UNIT'}", cwd)


def _rules(findings: Iterable[Finding], severity: str) -> str:
    # A project's own pattern file chooses its rule ids.
    rules = dict.fromkeys(_plain(found.rule) or "?" for found in findings if found.severity == severity)
    return ", ".join(list(rules)[:_SHOWN])


def causes(judged: Judged) -> str:
    verdict = judged.verdict
    if not verdict.results.digest:
        return "checking it failed"
    states = Counter(mismatch.state for mismatch in verdict.integrity)
    phrases = {
        "unread": "it could not be read in full",
        "blocked": f"the scan blocks it ({_rules(verdict.findings, 'block')})",
        "unlocked": _NO_APPROVALS if judged.without_lock else "it is unlocked, so nobody has approved it",
        "changed": f"it differs from the lock ({', '.join(f'{state}: {n}' for state, n in states.items())})",
        "trifecta": "it holds all three legs of the lethal trifecta, and the mode is enforce",
        "nested": "a skill nested in it is refused",
    }
    return "; ".join(phrases[reason] for reason in verdict.reasons)


def remedy(judged: Judged, cwd: str) -> str:
    reasons = judged.verdict.reasons
    details, lock = _on_unit(judged, "verify", cwd), _on_unit(judged, "lock", cwd)
    restore = f"{_on_unit(judged, 'verify --fix', cwd)} restores the approved files; then restart the agent."
    if judged.without_lock:
        advice = f"{_command(judged, 'verify', cwd)} names the fault."
    elif "blocked" in reasons or "unread" in reasons or "nested" in reasons:
        advice = f"{details} shows what was found."
        advice += f" {restore}" if "changed" in reasons else ""
    elif "changed" in reasons:
        advice = f"{restore} Or, after a review, {lock} approves the change."
    elif "unlocked" in reasons:
        advice = f"After a review, {lock} approves it."
    else:
        advice = f"{_on_unit(judged, 'fence', cwd)} proposes a fence."
    if not _plain(judged.verdict.path):
        advice += f" {_command(judged, 'list', cwd)} shows its path."
    if _is_withheld(judged):
        advice += (
            f" The project's waivers and looser settings count only after {_command(judged, 'trust', cwd)}."
        )
    return advice


def _is_withheld(judged: Judged) -> bool:
    try:
        return withheld(judged.project)
    except (SkillvouchError, OSError, KeyError):
        return False


def refusal(refused: list[Judged], cwd: str, *, to_model: bool) -> str:
    lines = [
        f"skillvouch refused {_unit(judged.verdict.path, judged.verdict.kind)}: {causes(judged)}. "
        f"{remedy(judged, cwd)}"
        for judged in refused[:_SHOWN]
    ]
    closing = ["Tell the user, and do not load it another way."] if to_model else []
    return "\n".join([*lines, *_more(refused), *closing])


def stop(stopping: list[tuple[Judged, bool]], cwd: str) -> str:
    """Each unit comes with whether it is its hooks, rather than its description, that stop the prompt."""
    lines = []
    for judged, hooks in stopping[:_SHOWN]:
        how = (
            "has hooks that run"
            if judged.entry.kind == "plugin"
            else "is used by its plugin's hooks, which run"
        )
        why = f"{how} by themselves" if hooks else "has a description that the model would read at once"
        lines.append(
            f"skillvouch stopped here: {_unit(judged.verdict.path, judged.verdict.kind)} {why}, and "
            f"{causes(judged)}. {remedy(judged, cwd)} {_on_unit(judged, 'quarantine', cwd)} moves it out "
            "of the agent's reach; restart the agent after that."
        )
    return "\n".join([*lines, *_more(stopping)])


def _more(items: list[Judged] | list[tuple[Judged, bool]]) -> list[str]:
    return [f"The same goes for {len(items) - _SHOWN} more."] if len(items) > _SHOWN else []


def stale(sighting: Sighting) -> str:
    return (
        f"skillvouch refused {_unit(sighting.path, sighting.role)}: a version that nobody approved was "
        "on disk during this session, and the agent may still hold that text. Restart the agent; "
        "`skillvouch verify` shows the present state."
    )


def unknown(request: Request, *, indirect: bool) -> str:
    """The name is left out: where it is `indirect`, it comes from a skill."""
    what = f"it would load a {request.role} whose name" if indirect else f"the {request.role}'s name"
    return (
        f"skillvouch refused this: {what} stands for no unit that it can check. `skillvouch list` and "
        "`skillvouch --user list` show the units. If the agent itself supplies it, the user can add the name "
        "to `[hook] bundled` in their skillvouch.toml."
    )


def warning(judged: Judged, findings: list[Finding], cwd: str) -> str:
    unit = _unit(judged.verdict.path, judged.verdict.kind)
    details = _on_unit(judged, "verify", cwd)
    return f"skillvouch: {unit} loads with a warning ({_rules(findings, 'warn')}). {details} shows it."


def question(action: str, *, can_ask: bool) -> str:
    if can_ask:
        return f"skillvouch: the agent wants to {action}. That decides which skills load, so it is up to you."
    return (
        f"skillvouch refused this: only the user may {action}, and this agent cannot ask them. "
        "The user can do it in their own terminal or editor."
    )


def no_answer(error: SkillvouchError) -> str:
    """The error's own text may quote the project's files."""
    what = {LockError: "the lock (skillvouch.lock)", ConfigError: "a skillvouch.toml"}.get(
        type(error), "a file"
    )
    return (
        f"skillvouch refused this because {what} cannot be read, so nothing counts as approved. "
        "`skillvouch verify`, or `skillvouch --user verify`, names the fault and what mends it."
    )
