"""What the user may do in their own agent settings, though a project may not.

Invariants:

- In the user's own settings, switching off or redirecting something is the user's choice, and no finding.
- In a project's personal, git-ignored settings it is a warning: an archive can bring such a file along.
- What a command or a text does is judged alike in everyone's settings.
"""

from collections.abc import Iterable

from skillvouch.base.results import Finding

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


def in_personal_settings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(it._replace(severity="warn") if it.rule in _CHOICES else it for it in findings)
