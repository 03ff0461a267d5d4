"""When a file that an agent loads unasked stops its prompts. No hook can drop the file alone.

Invariants:

- An instruction file stops them whenever it is refused, except for a finding in an import that this agent
  does not follow.
- Settings stop them only for a block finding in text that they hand to the model. Their code has run by then.
"""

from collections.abc import Callable

from skillvouch.base.results import Finding
from skillvouch.trust.verdict import Verdict


def stops_prompt(verdict: Verdict, reaches_model: Callable[[Finding], bool]) -> bool:
    if not verdict.unit.traits.configures_agent and set(verdict.reasons) - {"blocked"}:
        return True
    return any(found.severity == "block" and reaches_model(found) for found in verdict.findings)
