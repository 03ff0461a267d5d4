"""What the user may do in their own agent settings, though a project may not.

Invariants:

- In the user's own settings, switching off or redirecting something is the user's choice, and no finding.
- In a project's personal, git-ignored settings it is a warning: an archive can bring such a file along.
- A project that has not turned settings locking on is warned of switching hooks off, and not refused:
  honest projects do it, and their CI must survive an upgrade. Nobody else's repository is spared.
- What a command or a text does is judged alike in everyone's settings.
"""

from collections.abc import Iterable

from skillvouch.base.results import Finding
from skillvouch.config import Config

_CHOICES = (
    "disable-hooks",
    "redirect-gate",
    "redirect-model-traffic",
    "unrestricted-permissions",
    "preload-code",
)


def has_choices(findings: Iterable[Finding]) -> bool:
    return any(finding.rule in _CHOICES for finding in findings)


def in_users_settings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.rule not in _CHOICES)


def in_projects_settings(
    findings: Iterable[Finding], config: Config, is_personal: bool
) -> tuple[Finding, ...]:
    spared = _CHOICES if is_personal else () if config.lock_settings else ("disable-hooks",)
    lowered = {
        rule for rule in spared if "block" not in (config.rules.get(rule), config.rule_floors.get(rule))
    }
    return tuple(it._replace(severity="warn") if it.rule in lowered else it for it in findings)
