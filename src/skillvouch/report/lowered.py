"""Naming the rules that a project's own settings switched off or lowered, as every report must."""

from collections.abc import Sequence

from skillvouch.actions.report import Report
from skillvouch.trust.settings import LoweredRule


def lowered_warnings(lowered: Sequence[LoweredRule]) -> list[str]:
    named = ", ".join(f"{rule} from {default} to {level}" for rule, default, level in lowered)
    return [f"The project's skillvouch.toml lowers {named}."] if lowered else []


def lowered_fields(lowered: Sequence[LoweredRule]) -> dict[str, object]:
    return {"lowered_rules": [rule._asdict() for rule in lowered]} if lowered else {}


def all_warnings(report: Report) -> list[str]:
    return [*report.warnings, *lowered_warnings(report.project.lowered_rules)]
