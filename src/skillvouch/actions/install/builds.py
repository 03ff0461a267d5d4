"""Sources that keep one build of a skill for each agent."""

import os
import re

from skillvouch.units.model import Unit


def build_for(units: list[Unit], folder: str) -> list[Unit]:
    """Of skills with one name, those meant for the agent whose `folder` of skills they would go in."""
    plain = [unit for unit in units if not _agent_of(unit.path)]
    for agent in (os.path.basename(os.path.dirname(folder)).lower(), ".agents"):
        if builds := [unit for unit in units if agent and _agent_of(unit.path) == agent]:
            # With one agent's folder only, the plain one may be what is published, and this a draft.
            is_mirrored = len({_agent_of(unit.path) for unit in units} - {""}) > 1
            return builds if is_mirrored else sorted(builds + plain)
    return plain or units


def _agent_of(path: str) -> str:
    """The hidden folder, such as `.cursor`, whose folder of skills holds this path."""
    match = re.search(r"(?:^|/)(\.[\w-]+)/skills?/", path.lower())
    return match[1] if match else ""
